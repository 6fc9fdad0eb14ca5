"""The uvicorn server. It is one process, so that there is one set of the machine's counters."""

import gc
import socket
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from wattprint_core.option_names import spelled_as_flags

_SHUTDOWN_S = 5


def configured(app: FastAPI) -> uvicorn.Server:
    """Return the server. It keeps no access log, as a client may put its token in a URL."""
    config = uvicorn.Config(
        app,
        log_level="error",  # its warnings are about what clients send, one for each request
        access_log=False,
        server_header=False,
        proxy_headers=False,
        # httptools drops the body of a request that offers HTTP/2, as Java's client does.
        http="h11",
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=_SHUTDOWN_S,
    )
    return uvicorn.Server(config)


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Serve until SIGINT or SIGTERM. Messages name a request's keys meanwhile, and not flags."""
    gc.freeze()  # or a batch's collections would walk every module and table again
    with spelled_as_flags(None), suppress(KeyboardInterrupt):
        configured(app).run([listener])


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
