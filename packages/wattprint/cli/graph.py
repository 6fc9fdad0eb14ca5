"""`estimate graph`, which gives the energy of an ONNX model from its file."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from wattprint import settings
from wattprint.cli.carbon_options import with_carbon_options
from wattprint.cli.graph_output import show_graph
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonOptions
from wattprint_core.errors import InputError
from wattprint_models.onnx import graph_energy
from wattprint_models.onnx.number_formats import float_format
from wattprint_models.profiles.registry import find_profile
from wattprint_report.command import JsonFlag, pairs
from wattprint_report.terminal import print_json


@with_carbon_options
def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL.onnx", help="Its weights are not read.")],
    profile: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|FILE", help="The device: A100, H100. Repeat it to compare."),
    ] = None,
    batch: Annotated[int | None, typer.Option(metavar="N", help="A dynamic batch's size.")] = None,
    shape: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=SIZE",
            help="Size an input (image=1x3x224x224) or a dimension (sequence=128). Repeatable.",
        ),
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option(metavar="FORMAT", help="Count the model as converted to bfloat16, float16..."),
    ] = None,
    layers: Annotated[bool, typer.Option("--layers", help="List every node, in order.")] = False,
    as_json: JsonFlag = False,
    *,
    carbon: CarbonOptions,
) -> None:
    """The energy of one inference of an ONNX model, without running it."""
    from wattprint_models.onnx.count_graph import count_model
    from wattprint_models.onnx.input_shapes import parse_shape
    from wattprint_models.onnx.reader import read_model

    names = profile or list(filter(None, [settings.default_profile()]))
    if not names:
        raise InputError("Name the device: --profile A100, --profile H100, or both to compare.")
    devices = [find_profile(name) for name in names]
    for device in devices:
        graph_energy.require_graph_model(device)
    given = pairs("--shape", shape, "NAME=SIZE, as in image=1x3x224x224 or sequence=128")
    shapes = {name: parse_shape(name, text) for name, text in given.items()}
    float_name = float_format(precision) if precision else None
    calculator = CarbonCalculator(carbon)
    count = count_model(read_model(model), shapes, batch, float_name)
    estimates = [graph_energy.estimate_graph(count, device) for device in devices]
    estimates = [replace(graph, result=calculator.apply(graph.result)) for graph in estimates]
    if as_json:
        results = [graph.to_dict() for graph in estimates]
        print_json(results if len(results) > 1 else results[0])
    else:
        show_graph(estimates, every_layer=layers)
