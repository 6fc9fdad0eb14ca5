"""`estimate_llm`: what serving or training a language model will cost."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from wattprint import settings
from wattprint.llm.answer import answer
from wattprint.llm.request import read_request
from wattprint.llm.result import LlmResult
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonKeywords, CarbonOptions
from wattprint_models.llm.device import LlmProfiles

if TYPE_CHECKING:
    from typing_extensions import Unpack

Quantity = float | str


def estimate_llm(
    model: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    *,
    params: Quantity | None = None,
    precision: str | None = None,
    gpu: str | Sequence[str] | None = None,
    instance: str | Sequence[str] | None = None,
    gpus: int | str | None = None,
    profile: str | os.PathLike[str] | None = None,
    engine: str | None = None,
    input_tokens: Quantity | None = None,
    output_tokens: Quantity | None = None,
    requests: Quantity | None = None,
    request_rate: Quantity | None = None,
    train: str | None = None,
    tokens: Quantity | None = None,
    sequence: Quantity | None = None,
    batch: Quantity | None = None,
    tokens_per_second: Quantity | None = None,
    **carbon: "Unpack[CarbonKeywords]",
) -> Any:
    """Estimate the energy and carbon of serving or training a language model.

    `model` is a config.json, its folder, a hub id or a loaded configuration, and `params`, such as
    "7B", stands in for one. To serve, give one request's `input_tokens` and `output_tokens`. To
    train, give `train` ("full", "lora" or "qlora"), all the `tokens` and a sample's `sequence`.
    One `gpu` or `instance` gives one result. A list, or several names, give a list of results with
    the best first. Raises `WattprintError` for options that cannot be used.
    """
    typed = {name: value for name, value in locals().items() if name != "carbon"}
    results = llm_results(typed, settings.carbon_options(**carbon))
    return results if is_comparison(typed, results) else results[0]


def llm_results(typed: Mapping[str, Any], carbon: CarbonOptions) -> list[LlmResult]:
    """Answer the options of `estimate_llm`, with the profiles that are installed now."""
    profiles = LlmProfiles.read()
    chosen = None if typed.get("profile") is None else profiles.find(typed["profile"])
    request = read_request(typed, profiles, chosen)
    calculator = CarbonCalculator(CarbonOptions(**request.with_unit_count(vars(carbon))))
    return answer(request, lambda energy: calculator.apply(energy.with_notices(*profiles.notices)))


def is_comparison(typed: Mapping[str, Any], results: Sequence[LlmResult]) -> bool:
    """Whether the answer is a list: a caller who gave a list gets one, even of one result."""
    named = (typed.get("gpu"), typed.get("instance"))
    return len(results) > 1 or any(isinstance(value, list | tuple) for value in named)
