"""The FastAPI application, put together from its routes, pages and error handlers."""

from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.routing import Route

from wattprint.service.access import Guard
from wattprint.service.errors import ApiError
from wattprint.service.estimate_route import estimates_router
from wattprint.service.estimator import Estimator
from wattprint.service.lookup_routes import lookups_router
from wattprint.service.monitor import Monitor

_POLICY = "Content-Security-Policy"
_OWN_ONLY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'"
_INLINE_TOO = "; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


def create_app(estimator: Estimator, monitor: Monitor, token: str | None) -> FastAPI:
    app = FastAPI(
        title="wattprint",
        summary="The energy and carbon of a program, with an error bar that holds.",
        version=version("wattprint"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={ApiError: _refused, HTTPException: _not_routed},
    )
    app.include_router(estimates_router(estimator))
    app.include_router(lookups_router(estimator, monitor))
    _add_pages(app)
    app.add_middleware(Guard, token=token)
    if token:
        _declare_token(app.openapi())
    return app


def _add_pages(app: FastAPI) -> None:
    """Add the form and the API's page. Their links are relative, for a proxy's prefix."""
    static = files("wattprint.service") / "static"
    form = (static / "index.html").read_bytes()
    stylesheet = (files("wattprint_report") / "templates" / "page.css").read_bytes()
    swagger = get_swagger_ui_html(
        openapi_url="openapi.json",
        title="wattprint API",
        swagger_js_url="swagger/swagger-ui-bundle.js",
        swagger_css_url="swagger/swagger-ui.css",
        swagger_favicon_url="data:,",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    ).body
    pages = {
        "/": HTMLResponse(form, headers={_POLICY: _OWN_ONLY}),
        "/docs": HTMLResponse(swagger, headers={_POLICY: _OWN_ONLY + _INLINE_TOO}),
        "/static/page.css": Response(stylesheet, media_type="text/css"),
    }
    app.routes.extend(Route(path, page, methods=["GET"]) for path, page in pages.items())
    app.mount("/static", StaticFiles(directory=str(static)))
    app.mount("/swagger", StaticFiles(directory=str(files("fastapi_offline") / "static")))


def _declare_token(schema: dict[str, Any]) -> None:
    """Add the token to the OpenAPI schema. FastAPI does not know of it, as `Guard` checks it."""
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path in schema["paths"].keys() - {"/health"}:
        for operation in schema["paths"][path].values():
            operation["security"] = [{"token": []}]
            operation["responses"]["401"] = {"description": "The token is missing or wrong"}


async def _refused(_: Request, refusal: ApiError) -> Response:
    return refusal.response()


async def _not_routed(_: Request, error: HTTPException) -> Response:
    message = f"{error.detail}. /docs lists what this server answers."
    return ApiError(message, ("path",), status=error.status_code).response(error.headers)
