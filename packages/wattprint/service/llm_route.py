"""`POST /v1/llm`, which answers as `estimate llm` does. A request holds the configuration."""

from dataclasses import dataclass
from typing import Annotated, Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from wattprint.llm.answer import answer
from wattprint.llm.api import is_comparison
from wattprint.llm.hardware import MOST_CHOICES
from wattprint.llm.options import LLM_OPTIONS
from wattprint.llm.request import read_request
from wattprint.llm.result import LlmResult
from wattprint.service import request_schema
from wattprint.service.errors import ApiError, Problems, check_query
from wattprint.service.estimator import Estimator, refusal
from wattprint.service.request_schema import Quantity, RequestFields, Text
from wattprint.service.routes import WrittenKeys
from wattprint_carbon.options import OPTIONS
from wattprint_core.errors import InputError
from wattprint_core.option_names import spelled_as_flags
from wattprint_models.llm.device import LlmProfiles

_NAMES = Text | Annotated[list[Text], Field(max_length=MOST_CHOICES)]
_TYPES: dict[str, Any] = {"gpu": _NAMES, "instance": _NAMES}
_TYPES |= dict.fromkeys(("profile", "precision", "engine", "train"), Text)
_FIELDS = RequestFields(
    "LlmRequest",
    "The options of `estimate llm`. A list of GPUs or instance types gives a list, best first.",
    '{"params": "7B", "gpu": "L4", "input_tokens": 500, "output_tokens": 200}',
    {
        "model": (dict[str, Any], "What the model's config.json holds."),
        **{name: (_TYPES.get(name, Quantity), text) for name, (_, text, _) in LLM_OPTIONS.items()},
    },
)
_EXAMPLES = {
    "serving": {"params": "7B", "gpu": ["L4", "8xA100"], "input_tokens": 500, "output_tokens": 200},
    "training": {"params": "8B", "gpu": "L40S", "train": "lora", "tokens": "1B", "sequence": 2048},
}


@dataclass(frozen=True, kw_only=True)
class LlmResponse(WrittenKeys, LlmResult):
    """An estimate, as `estimate llm --json` prints it."""


def add_llm_route(app: FastAPI, estimator: Estimator) -> None:
    profiles = LlmProfiles.read()  # now, so that no request meets the disk

    def respond(data: object) -> bytes:
        given = _FIELDS.checked(data)
        carbon = {name: value for name, value in given.items() if name in OPTIONS}
        try:
            with spelled_as_flags(None):
                chosen = profiles.named(given["profile"]) if "profile" in given else None
                request = read_request(given, profiles, chosen)
                calculator = estimator.calculator_for(request.with_unit_count(carbon))
                results = answer(request, lambda energy: calculator.apply(energy, wait=False))
        except InputError as error:
            raise refusal(error, given, otherwise=error.fields) from None
        written = [result.to_dict() for result in results]
        return orjson.dumps(written if is_comparison(given, results) else written[0])

    @app.post(
        "/v1/llm",
        summary="What serving or training a language model will cost",
        response_model=LlmResponse | list[LlmResponse],
        responses={
            413: {"model": Problems, "description": "The body is past its limit"},
            422: {"model": Problems, "description": "Bad input; `loc` names the field"},
        },
        openapi_extra=request_schema.documented_body(_FIELDS.schema, _EXAMPLES),
    )
    async def llm(request: Request) -> Response:
        check_query(request, "Put it in the body.")
        data = request_schema.parse_body(await request_schema.read_body(request))
        try:
            return Response(await run_in_threadpool(respond, data), media_type="application/json")
        except ApiError as error:
            raise error.under("body") from None
