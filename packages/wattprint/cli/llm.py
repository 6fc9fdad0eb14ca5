"""`estimate llm`: what serving or training a language model will cost."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from wattprint.cli.carbon_options import with_carbon_options
from wattprint.cli.job_options import with_typed_flags
from wattprint.cli.output import show
from wattprint.llm import text
from wattprint.llm.api import llm_results
from wattprint.llm.options import LLM_OPTIONS
from wattprint.llm.result import LlmResult
from wattprint.text.carbon import wrapped
from wattprint_carbon.options import CarbonOptions
from wattprint_core.errors import InputError
from wattprint_models.catalogue.gpus import listed_gpu
from wattprint_report.command import JsonFlag, takes
from wattprint_report.terminal import print_json, print_table, say, warn

_LISTS = ("gpu", "instance")


def _repeatable(name: str) -> Any:
    metavar, words, panel = LLM_OPTIONS[name]
    return takes(metavar, f"{words} Repeat it to compare.", panel=panel)


@with_carbon_options
@with_typed_flags({name: flag for name, flag in LLM_OPTIONS.items() if name not in _LISTS})
def command(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MODEL]", help="A config.json, its folder, or a hub id."),
    ] = None,
    gpu: Annotated[list[str] | None, _repeatable("gpu")] = None,
    instance: Annotated[list[str] | None, _repeatable("instance")] = None,
    as_json: JsonFlag = False,
    *,
    typed: dict[str, str],
    carbon: CarbonOptions,
) -> None:
    """What serving or training a language model will cost, before you rent the GPU."""
    models, gpus = list(words or ()), list(gpu or ())
    while gpus and models and listed_gpu(models[-1]):  # as in --gpu L4 A100
        gpus.append(models.pop())
    if len(models) > 1:
        raise InputError(
            f"Give one model, not {' and '.join(models)}. For several GPUs or instance types, "
            "repeat --gpu or --instance, and put quotes around a name with spaces."
        )
    named = {"model": models[0] if models else None, "gpu": gpus, "instance": instance}
    results = llm_results({**typed, **named}, carbon)
    if len(results) > 1:
        _show_several(results, as_json)
        return
    [result] = results
    show(result, as_json=as_json, first=text.first_lines(result), last=text.last_lines(result))
    if result.by_batch and not as_json:
        say()
        print_table(*text.batch_table(result))


def _show_several(results: Sequence[LlmResult], as_json: bool) -> None:
    if as_json:
        print_json([result.to_dict() for result in results])
        return
    best = results[0]
    say(wrapped(text.model_text(best)) + "\n", style="bold")
    print_table(*text.hardware_table(results))
    if best.by_batch:
        say()
        print_table(*text.batches_table(results))
    say("\n".join(["", *text.table_notes(results)]))
    warn(*text.table_notices(results))
