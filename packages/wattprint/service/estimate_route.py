"""The route `POST /v1/estimate`. It reads and writes its own bytes, for the speed of batches."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import orjson
from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from wattprint.service.errors import ApiError, Problems, check_query
from wattprint.service.estimator import Estimator
from wattprint.service.request_schema import (
    JOB_SCHEMA,
    LIMIT_BYTES,
    LIMIT_JOBS,
    checked_job,
    parse_body,
)
from wattprint.text.energy import result_lines
from wattprint_core import serialization
from wattprint_core.estimate import FORMAT_MAJOR, Estimate
from wattprint_core.files import MIB
from wattprint_report.terminal import plain

_JOBS_A_TURN = 64
"""The number of jobs after which a batch lets other requests in."""
_VERSION = serialization.versioned("estimate", FORMAT_MAJOR)
_EXAMPLES = {
    "one job": {"profile": "i7-8565U", "instructions": "420G", "cycles": 3.9e11, "region": "DE"},
    "a batch": [
        {"profile": "obelix96", "wall_s": 60, "cpu_s": 200, "share": 0.25, "region": "FR"},
        {"profile": "osmium", "wall_s": 3600, "cpu_s": 7200, "region": "aws:eu-west-1"},
    ],
}


@dataclass(frozen=True, kw_only=True)
class Result(Estimate):
    """An estimate, as `estimate --json` prints it."""

    format: Literal["wattprint-estimate"]
    format_version: str


def estimates_router(estimator: Estimator) -> APIRouter:
    router, one_batch = APIRouter(), asyncio.Lock()

    def respond(data: object, write: Callable[..., bytes], *index: int) -> bytes:
        try:
            return write(*estimator.estimate(checked_job(data)))
        except ApiError as refusal:
            raise refusal.under("body", *index) from None

    @router.post(
        "/v1/estimate",
        summary="The energy and carbon of a job, or of a batch",
        description="An object gives a result, and a list gives a list in the same order. One bad "
        f"job refuses its whole batch. The limits are {LIMIT_JOBS:,} jobs and "
        f"{LIMIT_BYTES // MIB} MiB. With `Accept: text/plain`, the answer is in words.",
        response_model=Result | list[Result],
        responses={
            200: {"content": {"text/plain": {"schema": {"type": "string"}}}},
            413: {"model": Problems, "description": "The body or the batch is past its limit"},
            422: {"model": Problems, "description": "Bad input; `loc` names the field"},
        },
        openapi_extra={"requestBody": _request_body()},
    )
    async def estimate(request: Request) -> Response:
        check_query(request, "Put it in the job, in the body.")
        body = await _read(request)
        in_words = request.headers.get("accept", "").startswith("text/plain")
        write, media_type = (_text, "text/plain") if in_words else (_json, "application/json")
        data = parse_body(body)
        if not isinstance(data, list):
            return Response(respond(data, write), media_type=media_type)
        results = []
        async with one_batch:  # they would end no sooner side by side, and take more memory
            for index, job in enumerate(data):
                results.append(respond(job, write, index))
                if index % _JOBS_A_TURN == _JOBS_A_TURN - 1:
                    await asyncio.sleep(0)
        content = b"\n".join(results) if in_words else b"[%b]" % b",".join(results)
        return Response(content, media_type=media_type)

    return router


async def _read(request: Request) -> bytes:
    """Read a body. One past the limit is refused by its stated length, or else as it passes."""
    size, chunks = int(request.headers.get("content-length", 0)), []
    if size <= LIMIT_BYTES:
        size = 0
        try:
            async for chunk in request.stream():
                if (size := size + len(chunk)) > LIMIT_BYTES:
                    break
                chunks.append(chunk)
        except ClientDisconnect:
            raise ApiError("The body was cut short.", ("body",)) from None
    if size > LIMIT_BYTES:
        message = f"A body holds up to {LIMIT_BYTES // MIB} MiB. Split the batch."
        raise ApiError(message, ("body",), status=413)
    return b"".join(chunks)


def _json(energy: Estimate, carbon: dict[str, Any]) -> bytes:
    """Write what `to_dict` would give, without building the whole result as a record first."""
    return orjson.dumps({**vars(energy), **carbon, **_VERSION})


def _text(energy: Estimate, carbon: dict[str, Any]) -> bytes:
    result = replace(energy, **carbon)
    lines = [*result_lines(result), *(f"warning: {text}" for text in result.warnings), ""]
    return plain("\n".join(lines)).encode()


def _request_body() -> dict[str, Any]:
    batch = {"title": "Batch", "type": "array", "items": JOB_SCHEMA, "maxItems": LIMIT_JOBS}
    examples = {name: {"value": value} for name, value in _EXAMPLES.items()}
    content = {"schema": {"anyOf": [JOB_SCHEMA, batch]}, "examples": examples}
    return {"required": True, "content": {"application/json": content}}
