"""`nvidia-smi --query-gpu=... --format=csv`, with or without its header and units."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_core.parsing.numbers import DecimalMark
from wattprint_core.parsing.tables import CsvRow, CsvTable
from wattprint_core.run import feature_name
from wattprint_sensors.logs.power.headerless import HeaderlessTable, guess_columns
from wattprint_sensors.logs.power.samples import PowerLog, PowerSeries, Recorder

_TIME = re.compile(r"time_?stamp|date_?time|time|ts")
_POWER = re.compile(
    r"(gpu_)?(?P<module>module_)?(power(_draw|_usage)?|pwr)"
    r"(_(?P<kind>instant|average))?(_(?P<unit>m?w|watts))?"
)
_DEVICES = ("index", "gpu_index", "gpu_id", "gpu", "uuid", "gpu_uuid", "pci_bus_id", "gpu_bus_id")
_HOSTS = ("host", "hostname", "node")
_NO_VALUE = re.compile(r"\[.*\]|ERR!|nan", re.IGNORECASE)
_UNIT = re.compile(r"(.*\d)\s*(m?)W")
_HEAD_LINES = 200


def read_nvidia_smi(
    path: Path,
    lines: Iterator[str],
    recorder: Recorder,
    *,
    columns: str | None = None,
    gpus: int | None = None,
    decimal: DecimalMark | None = None,
) -> PowerLog:
    table, notices = _table(path, lines, columns, decimal)
    names = [feature_name(header) for header in table.header]
    powers = _power_columns(table, names)
    clock = next((i for i, name in enumerate(names) if _TIME.fullmatch(name)), None)
    naming = [*_first(names, _HOSTS), *_first(names, _DEVICES)]
    named = bool(_first(names, _DEVICES))
    if named and gpus:
        raise InputError(f"{path} has a column that names each row's GPU. Drop --gpus.")
    models: set[str] = set()
    model_column = [] if named or gpus else _first(names, ("name", "gpu_name"))
    for number, row in enumerate(table):
        models.update(row.cells[i] for i in model_column)
        device = [row.cells[i] for i in naming] + [str(number % (gpus or 1))] * (not named)
        if not all(device):
            raise table.error(row, naming[-1], "it names no GPU. Complete or delete the row.")
        watts = {field: _watts(table, row, i, scale) for field, (i, scale) in powers.items()}
        device[-1] = re.sub(r"^(\d+)[.,]0+$", r"\1", device[-1])  # pandas writes 0 as 0.0
        recorder.add(row.line, ":".join(device), None if clock is None else row.cells[clock], watts)
    series = recorder.series()
    if len(models) > 1:
        raise InputError(
            f"{path} names several models of GPU, and has no index.\n"
            "Say how many take turns with --gpus. Next time, put index in --query-gpu."
        )
    if not named and not gpus:
        _refuse_interleaved(path, series[0].times_s)
    summed = _preferred(series)
    return PowerLog(
        "nvidia-smi", "gpu", series, summed, recorder.dated, (*notices, *recorder.notices())
    )


def is_module(field: str) -> bool:
    """Whether a field covers a superchip's CPU and memory as well as its GPU."""
    return feature_name(field).startswith("module_")


def _knows(header: str) -> bool:
    name = feature_name(header)
    return bool(_TIME.fullmatch(name) or _POWER.fullmatch(name))


def _table(
    path: Path, lines: Iterator[str], columns: str | None, decimal: DecimalMark | None
) -> tuple[CsvTable, list[Notice]]:
    head = list(islice(lines, _HEAD_LINES))
    if any(_knows(cell) for line in head[:50] for cell in re.split(r"[,;\t|]", line)):
        if columns:
            raise InputError(f"{path} has a header row of its own. Drop --columns.")
        return CsvTable(path, chain(head, lines), _knows, decimal), []
    names, notices = (columns.split(","), []) if columns else guess_columns(path, head)
    return HeaderlessTable(path, names, head, lines, decimal), notices


def _first(names: Sequence[str], wanted: Iterable[str]) -> list[int]:
    return [names.index(name) for name in wanted if name in names][:1]


def _power_columns(table: CsvTable, names: Sequence[str]) -> dict[str, tuple[int, float]]:
    """By field, as the header spells it without its unit: the column, and watts per unit."""
    found: dict[str, tuple[int, float]] = {}
    for index, name in enumerate(names):
        if match := _POWER.fullmatch(name):
            if (field := table.header[index].partition("[")[0].strip()) in found:
                raise InputError(
                    f"{table.path} has two columns named {field}. "
                    "Delete one, or give each GPU rows of its own, with an index column."
                )
            found[field] = index, 1e-3 if match["unit"] == "mw" else 1.0
    if not found:
        raise InputError(
            f"{table.path} has no column of power. It has: {', '.join(table.header)[:300]}.\n"
            "Log again with power.draw in --query-gpu, or give its column that name."
        )
    return found


def _watts(table: CsvTable, row: CsvRow, column: int, scale: float) -> float | None:
    if _NO_VALUE.fullmatch(cell := row.cells[column]):
        return None
    if unit := _UNIT.fullmatch(cell):
        scale = 1e-3 if unit[2] else 1.0
        row = CsvRow(row.line, [*row.cells[:column], unit[1]])
    value = table.number(row, column)
    return None if value is None else value * scale


def _preferred(series: Sequence[PowerSeries]) -> tuple[PowerSeries, ...]:
    """One field for each GPU: the plain draw if it was logged. Boards and modules do not mix."""
    boards = [each for each in series if not is_module(each.field)]
    chosen: dict[str, PowerSeries] = {}
    for each in sorted(boards or series, key=lambda each: len(each.field)):
        chosen.setdefault(each.device, each)
    return tuple(each for each in series if chosen.get(each.device) is each)


def _refuse_interleaved(path: Path, times_s: Sequence[float]) -> None:
    """Several GPUs' rows come in bursts. Read as one GPU, they would give a part of the energy."""
    gaps_s = [later - earlier for earlier, later in pairwise(times_s[:2000])]
    if not gaps_s:
        return
    pause_s = sorted(gaps_s)[int(0.97 * len(gaps_s))] / 4
    ends = [-1, *(i for i, gap_s in enumerate(gaps_s) if gap_s > pause_s), len(gaps_s)]
    sizes = Counter(later - earlier for earlier, later in pairwise(ends))
    size, count = sizes.most_common(1)[0]
    if size > 1 and count > 1 and count >= 0.6 * sizes.total():
        raise InputError(
            f"The rows of {path} come {size} at a time, and no column says which GPU each is of.\n"
            f"Pass --gpus {size} if they are of {size} GPUs, or --gpus 1. "
            "Next time, put index in --query-gpu."
        )
