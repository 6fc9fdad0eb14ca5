"""The command lines whose results are recorded. A released line is never changed or removed."""

import contextlib
import csv
import io
import json
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from tests.compatibility.comparing import TOLERANCE, catalogue, shape
from tests.support.commands import cli
from tests.support.meter import simulated_meter

FITTED = 1e-5
"""The tolerance for figures that come from a solver, which differ with the library and the CPU."""


@dataclass(frozen=True)
class Case:
    """A command line, and the way in which its result is compared."""

    line: str
    by_shape: bool = False
    """Only keys and types are compared, because the values depend on the machine or the clock."""
    is_catalogue: bool = False
    """The result is a list of named entries, which may gain others."""
    varying: tuple[str, ...] = ()
    """These top-level keys alone are compared by shape."""
    tolerance: float = TOLERANCE
    reader: str = "json"
    """The result is "json", "lines" of it, JSON on "stderr" or in a file, or a format of text."""
    needs_meter: bool = False


JOB = "estimate --profile timed.toml --seconds 3600 --cpu-seconds 7000"
DE = "--region DE --year 2022"
SERIES = "--series series.csv --start 2026-03-01T06:30Z"
TRACKED = f"--profile timed.toml {DE}"
TABLE = "estimate sweep --table trials.csv --param batch,lr --energy energy_consumed:kWh"
KERNEL = "estimate kernel kernel.ptx"
KEY = "ed25519:d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a"
NAP = "--only nap --workload 'nap=sleep 0.1' --counters none"

# The table has one case a line, however long.
# ruff: noqa: E501
# fmt: off
CASES = {
    "counts": Case(f"estimate --profile box.toml --ins 42G --cyc 3.9e10 --seconds 6 {DE}"),
    "counts, plainest line": Case("estimate --profile made-up.toml --seconds 10 --cpu-seconds 20"),
    "counts, shipped profile": Case(f"estimate --profile i7-8565U --ins 420G --cyc 3.9e11 {DE}"),
    "counts, share": Case(f"{JOB} --share 0.5 {DE}"),
    "counts, counter": Case(f"estimate --profile box.toml --ins 9G --cyc 7G --seconds 2 --counter llc_misses=1e8 --frequency 3G {DE}"),
    "counts, out of range": Case(f"estimate --profile box.toml --ins 900G --cyc 700G --seconds 2 {DE}"),
    "counts, csv": Case(f"estimate --profile box.toml --csv counts.csv --column wall_s=seconds --ignore note {DE}", reader="lines"),
    "counts, perf stat": Case(f"estimate --profile box.toml --perf-stat perf.txt {DE}"),
    "counts, thesis profile": Case(f"estimate --profile thesis.toml --ins 4G --cyc 3G {DE}"),
    "counts, refused": Case("estimate --profile box.toml --ins many"),
    "carbon, state": Case(f"{JOB} --region California --year 2023"),
    "carbon, cloud": Case(f"{JOB} --region aws:eu-west-1 --year 2022"),
    "carbon, own mix": Case(f"{JOB} --mix coal=30,wind=70"),
    "carbon, region's mix": Case(f"{JOB} {DE} --mix region"),
    "carbon, intensity": Case(f"{JOB} --intensity 250 --pue 1.2 --live off"),
    "carbon, series": Case(f"{JOB} {SERIES}"),
    "carbon, time zone": Case(f"{JOB} --series series.csv --start 2026-03-01T12:00 --timezone Asia/Kolkata"),
    "carbon, footprint": Case(f"{JOB} {DE} --pue on-premises --embodied server,h100=2 --lifespan-years 5 --functional-unit request --unit-count 1e3"),
    "carbon, zone alone": Case(f"{JOB} {DE} --zone DE-LU"),
    "run": Case(f"estimate run {TRACKED} --label nap --host-cpus 4096 -o out.json -- sleep 0.05", by_shape=True, reader="out.json"),
    "run, failing rank": Case(f"estimate run {TRACKED} --job j --no-log -- sh -c 'exit 3'", by_shape=True, reader="stderr"),
    "run, over budget": Case(f"estimate run {TRACKED} --budget 1e-6J -o out.json -- sleep 0.05", by_shape=True, reader="out.json"),
    "compare": Case(f"estimate compare {TRACKED} --runs 2 --warmup 0 true 'sleep 0.01'", by_shape=True),
    "report, nested in a process": Case("estimate report runs.jsonl"),
    "report, nested processes": Case("estimate report days.jsonl"),
    "report, ranks": Case("estimate report ranks.jsonl --by job"),
    "report, one job by rank": Case("estimate report ranks.jsonl days.jsonl --job 'made-*' --by host,rank"),
    "report, checkpoint": Case("estimate report killed.jsonl --by label,status"),
    "report, trials and a result": Case("estimate report trials.jsonl result.json"),
    "report, by day": Case("estimate report days.jsonl --by day,machine --timezone Asia/Tokyo"),
    "report, by the rest": Case("estimate report days.jsonl --by week,month,node,profile,region,basis,boundary"),
    "report, filtered": Case("estimate report days.jsonl --by run --label 'tr*' --since '2026-03-01 13:00' --until 2026-03-01"),
    "report, other region": Case("estimate report days.jsonl --region FR --year 2022 --pue 1.3 --embodied 900 --unit-count 10"),
    "report, series": Case("estimate report days.jsonl --until 2026-03-01 --series series.csv"),
    "report, csv": Case("estimate report days.jsonl --format csv", reader="csv"),
    "report, codecarbon": Case("estimate report days.jsonl --format codecarbon", reader="csv"),
    "report, paper": Case("estimate report days.jsonl --format paper", reader="prose"),
    "report, model card": Case("estimate report days.jsonl --format model-card", reader="card"),
    "profiles": Case("estimate profiles", is_catalogue=True),
    "profiles, shipped": Case("estimate profiles i7-8565U"),
    "profiles, file": Case("estimate profiles box.toml"),
    "profiles, thesis": Case("estimate profiles thesis.toml"),
    "profiles, kernels": Case("estimate profiles kernels.toml"),
    "profiles, add": Case("estimate profiles --add timed.toml"),
    "profiles, server": Case("estimate profiles --cpu 'Intel(R) Xeon(R) Platinum 8259CL CPU @ 2.50GHz'"),
    "profiles, laptop": Case("estimate profiles --cpu 'AMD Ryzen 7 5800U with Radeon Graphics'"),
    "profiles, calibrated CPU": Case("estimate profiles --cpu 'Intel(R) Core(TM) i7-8565U CPU @ 1.80GHz'"),
    "profiles, unknown CPU": Case("estimate profiles --cpu 'Made-up 9000'"),
    "grid": Case("estimate grid DE --year 2022"),
    "grid, cloud": Case("estimate grid aws:us-east-1 --year 2023"),
    "grid, mix": Case("estimate grid FR --year 2020 --mix region"),
    "grid, list": Case("estimate grid --list Quebec", by_shape=True),
    "grid, refused": Case("estimate grid Georgia"),
    "when": Case(f"estimate when {SERIES} --duration 2h --deadline 12h --power 1kW --pue 1.2"),
    "when, like a result": Case(f"estimate when {SERIES} --like result.json --duration 90m --deadline 20:00"),
    "where": Case(f"estimate where eu-north-1 FR PL {DE} --energy 20kWh"),
    "where, top": Case("estimate where FR PL SE --year 2022 --power 300W --duration 4h --top 2"),
    "log, nvidia-smi": Case(f"estimate log nvidia-smi.csv {DE}"),
    "log, nvidia-smi trimmed": Case("estimate log nvidia-smi.csv --trim --device 1 --series series.csv"),
    "log, tegrastats trimmed": Case(f"estimate log tegrastats.log --trim {DE}"),
    "graph": Case(f"estimate graph model.onnx --profile ops.toml --batch 64 --layers {DE}"),
    "graph, two devices": Case(f"estimate graph model.onnx --profile A100 --profile H100 --shape batch=8 --precision bfloat16 {DE}"),
    "kernel": Case(f"{KERNEL} --profile kernels.toml"),
    "kernel, seconds": Case(f"{KERNEL} --profile kernels.toml --seconds 60 {DE}"),
    "kernel, shipped profile": Case(f"{KERNEL} --profile GTX-Titan-X --core-clock 900 --seconds 60 {DE}"),
    "kernel, counts": Case(f"{KERNEL} --counts"),
    "kernel, counts as csv": Case(f"{KERNEL} --counts", reader="csv"),
    "sweep, csv": Case(f"{TABLE} --metric accuracy {DE}"),
    "sweep, csv and baseline": Case(f"{TABLE} --metric accuracy --minimize --tolerance 0.02 --where lr=0.01 --baseline batch=32 {DE}"),
    "sweep, trials file": Case("estimate sweep --table trials.jsonl --metric accuracy"),
    "sweep, run": Case(f"estimate sweep {TRACKED} --param n=1,2 --repeats 2 --metric score -o new.jsonl -- echo score={{n}}", by_shape=True),
    "doctor": Case("collector doctor", by_shape=True),
    "key": Case("collector key"),
    "import, csv": Case("collector import runs.csv --machine box --cpu 'Made-up 9000' --logical-cpus 4 --covers package=all --ignore llc_misses -o new.bundle", varying=("sha256",)),
    "import, run log": Case("collector import days.jsonl -o new.bundle", varying=("sha256",)),
    "calibrate, dry run": Case(f"collector calibrate --dry-run --minutes 1 --seed 1 {NAP}", by_shape=True, needs_meter=True),
    "calibrate, resumed": Case("collector calibrate --resume --out interrupted.bundle", by_shape=True, needs_meter=True),
    "build": Case("modeller build box.bundle -o new.toml", tolerance=FITTED),
    "build, graphs": Case("modeller build ops.bundle -o new.toml --name mine --install", tolerance=FITTED),
    "build, thesis": Case("modeller build thesis.bundle --method thesis --remove-outliers -o new.toml", tolerance=FITTED),
    "build, knn": Case("modeller build kernels.bundle --method knn -o new.toml", tolerance=FITTED, varying=("members",)),
    "check, shipped": Case("modeller check i7-8565U"),
    "check, bundle": Case("modeller check box.toml --against box.bundle"),
    "check, failing": Case("modeller check timed.toml --against box.bundle --max-error 0.01"),
    "check, kernels": Case("modeller check kernels.toml --against kernels.bundle"),
    "rank": Case("modeller rank box.bundle", tolerance=FITTED),
    "additivity, bundle": Case("modeller additivity box.bundle", tolerance=FITTED),
    "additivity, csv": Case("modeller additivity additivity.csv --tolerance 10"),
    "ops": Case("modeller ops ops.bundle", tolerance=FITTED),
    "trust": Case(f"modeller trust {KEY} --name lab"),
}
# fmt: on


def observe(name):
    """The exit status and the result of one case, run in the current sandbox."""
    case = CASES[name]
    words = shlex.split(case.line)
    if case.reader not in _TEXT_READERS:
        words.insert(words.index("--") if "--" in words else len(words), "--json")
    with calibrating() if case.needs_meter else contextlib.nullcontext():
        outcome = cli(*words)
    if outcome.status == 2:
        return {"exit": 2, "out": outcome.out, "msg": _portable(outcome.err)}
    text = outcome.err if case.reader == "stderr" else outcome.out
    if case.reader.endswith(".json"):
        text = Path(case.reader).read_text()
    if case.reader == "lines":
        text = f"[{','.join(text.splitlines())}]"
    read = _TEXT_READERS.get(case.reader, json.loads)
    return {"exit": outcome.status, "result": read(_portable(text))}


def recording(name):
    """The part of a case's result that later releases must keep."""
    case, seen = CASES[name], observe(name)
    if case.by_shape:
        seen["result"] = shape(seen["result"])
    if case.is_catalogue:
        seen["result"] = catalogue(seen["result"])
    for key in case.varying:
        seen["result"][key] = shape(seen["result"][key])
    return seen


@contextlib.contextmanager
def calibrating():
    """A simulated meter runs, and the sandbox's copy of the journal names this machine's CPU.

    A journal is resumed only on the kind of machine on which it began.
    """
    journal = Path("interrupted.bundle.journal")
    first, *runs = journal.read_text().splitlines(keepends=True)
    settings, here = json.loads(first), cli("collector", "doctor", "--json").json()["machine"]
    settings["machine"] |= {key: here[key] for key in ("cpu_model", "logical_cpus")}
    journal.write_text("".join([json.dumps(settings), "\n", *runs]))
    with (
        simulated_meter(Path("meter").absolute()) as meter,
        mock.patch.dict(os.environ, WATTPRINT_SYSFS=str(meter.root)),
    ):
        yield


def _portable(text):
    return text.replace(str(Path.cwd()), "FOLDER")


def _cell(text):
    return float(text) if re.fullmatch(r"-?\d+\.?\d*(e[-+]\d+)?", text) else text


def _read_csv(text):
    """Each column keeps its position, so new ones go at the end."""
    header, *rows = csv.reader(io.StringIO(text))
    return {
        "columns": {name: position for position, name in enumerate(header)},
        "rows": [dict(zip(header, map(_cell, row), strict=True)) for row in rows],
    }


def _read_card(text):
    pairs = re.findall(r"^( *\w+): *(.*)$", text, re.MULTILINE)
    return {key: {"prose": value} if "source" in key else _cell(value) for key, value in pairs}


_TEXT_READERS = {"csv": _read_csv, "card": _read_card, "prose": lambda text: {"prose": text}}
