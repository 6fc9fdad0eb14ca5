"""Reports of the test's own run log, and runs with tags, steps and counts to fill it."""

import csv
import io
import json
from dataclasses import replace

from tests.support.commands import cli
from tests.support.logged import result, write_log
from wattprint.runlog.writer import default_path
from wattprint_core.energy import Energy
from wattprint_core.estimate import DomainEstimate
from wattprint_core.formats.tracked_result import DistributedJob, HostUse, Step, UsageSample
from wattprint_core.metrics import unit_costs


def log(*results):
    return write_log(default_path(), *results)


def log_lines(*lines):
    """Append lines of JSON as they are, for what the product's writer would not write."""
    default_path().parent.mkdir(parents=True, exist_ok=True)
    with default_path().open("a") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)


def step(path, joules, wall_s=None, count=1, **counts):
    """A step whose path has slashes between its names. By default it drew 10 W."""
    *parents, name = path.split("/") if isinstance(path, str) else path
    energy = Energy(float(joules), joules / 2, joules * 2.0)
    wall_s = joules / 10 if wall_s is None else wall_s
    per_unit = unit_costs(energy, None, counts)
    return Step(*energy.joules, name, count, float(wall_s), tuple(parents), per_unit)


def counting(run, **counts):
    return replace(run, per_unit=unit_costs(run, run.co2e_g, counts))


def inside(outer, label, joules, start, end, **fields):
    """A window in a child process of `outer`, as under `estimate run`."""
    return result(label, joules, start, end, ancestors=(outer.pid, *outer.ancestors), **fields)


def rank(number, start=0, *, cpus=32, job="j", host="h", mask="ffffffff", **use):
    """10 s, with one busy CPU of 32. A CPU costs 1 W idle, and 10 W more when busy."""
    joules, static_j = cpus * 10.0 + 100, cpus * 10.0
    domain = DomainEstimate(joules, joules / 2, joules * 2, "calibrated", static_j=static_j)
    return replace(
        result("train", joules, start, host=host, node=host, job=DistributedJob(job, number, 4)),
        domains={"package": domain},
        share=cpus / 32,
        static_j=static_j,
        host_use=HostUse(cpu_mask=mask, marks=(UsageSample(10.0, 10.0, 0.0, {}),), **use),
    )


def report(*arguments):
    return cli("estimate", "report", "--timezone", "UTC", *arguments)


def data(*arguments):
    return report("--json", *arguments).json()


def groups(*arguments, field="energy_j"):
    found = data(*arguments)
    return {"|".join(row[key] for key in found["by"]): row[field] for row in found["groups"]}


def rows(*arguments):
    return list(csv.DictReader(io.StringIO(report("--format", "csv", *arguments).out)))
