"""A made-up fleet's run log of any length, with imported, lone, nested and distributed runs."""

import json
import random

import msgspec

from tests.support.logged import NOON
from wattprint.described.job import estimate_job
from wattprint.importers.results import short_line
from wattprint.runlog.writer import line
from wattprint_core import serialization
from wattprint_core.formats.tracked_result import DistributedJob, HostUse, Step, UsageSample
from wattprint_core.metrics import UnitCost

TEAMS = ("nlp", "vision", "speech", "search", "ads", "infra", "web", "batch")
SIZES = {"imported": 1, "lone": 1, "nested": 2, "side by side": 2, "ranks": 4}
FLEET = {"imported": 50, "lone": 40, "nested": 4, "side by side": 2, "ranks": 4}
"""The percentage of the results that are of each sort."""
YEAR_S = 365 * 86400
_INSTANCES = ("m5.xlarge", "c5.2xlarge", "g5.2xlarge", "p4d.24xlarge", "m5.large", "c6g.4xlarge")


def write_fleet_log(path, count, mix=FLEET, steps=False):
    """Write about `count` results over a year. Return their number and the sum that they log."""
    rng, written, logged_j = random.Random(0), 0, 0.0
    jobs = [
        estimate_job(instance=name, duration=60, region=region)
        for name in _INSTANCES
        for region in ("us-east-1", "eu-west-1")
    ]
    models = {
        "tracked": [json.loads(line(job)) for job in jobs],
        "imported": [json.loads(_as_imported(job)) for job in jobs],
    }
    weights = [share / SIZES[sort] for sort, share in mix.items()]
    with path.open("wb") as file:
        while written < count:
            (sort,) = rng.choices(list(mix), weights)
            start_s = NOON + YEAR_S * written / count
            for data in _results(sort, written, start_s, rng, models, steps):
                file.write(msgspec.json.encode(data) + b"\n")
                written, logged_j = written + 1, logged_j + data["energy_j"]
    return written, logged_j


def _as_imported(job):
    """A line as an import writes it for a bill, with only the domains of its boundary."""
    domains = {name: job.domains[name] for name in job.boundary}
    return short_line(job.with_fields({"domains": domains}), {"on demand": 1.0})


def _results(sort, number, start_s, rng, models, steps):
    """Each set of related runs has a host to itself for a minute."""
    model = rng.choice(models.get(sort, models["tracked"]))
    team, size = rng.choice(TEAMS), SIZES[sort]
    host = f"host-{number % 1000}" if sort != "imported" else f"{number:016x}"
    for index in range(size):
        wall_s = rng.uniform(10, 20) if index and sort == "nested" else rng.uniform(40, 50)
        begins_s = start_s + index * rng.uniform(0.1, 2)
        data = _scaled(model, rng.uniform(0.3, 0.6) * wall_s / 60, wall_s)
        data |= {"id": f"{number + index:016x}", "node": host, "host": host}
        data |= {"started_unix_s": begins_s, "ended_unix_s": begins_s + wall_s}
        data["tags"] = {} if index and sort == "nested" else {"team": team, "env": "prod"}
        if sort == "imported":
            yield data | {"origin": "bill"}
            continue
        data |= {"origin": "tracked", "hardware": None, "label": f"job-{rng.randrange(20)}"}
        data |= {"pid": 100 + index, "ancestors": [100, 1] if index and sort == "nested" else [1]}
        data["uptime_s"] = [begins_s - NOON + 1, begins_s - NOON + 1 + wall_s]
        data["status"] = "failed" if rng.random() < 0.03 else "completed"
        if rng.random() < 0.3:
            data["per_unit"] = {"token": vars(UnitCost(1, 1, 1, rng.randrange(1, 10**6), None))}
        if steps and rng.random() < 0.5:
            joules = data["energy_j"] / 3
            data["steps"] = [vars(Step(joules, joules, joules, n, 1, wall_s / 3)) for n in "ab"]
        if sort == "ranks":
            data["job"] = vars(DistributedJob(f"slurm-{number}", index, size))
            data["host_use"] = _host_use(wall_s)
        yield data


def _scaled(model, factor, wall_s):
    def joules(part):
        names = ("energy_j", "low_j", "high_j", "static_j", "dynamic_j", "co2e_g")
        return part | {name: part[name] * factor for name in names if part.get(name)}

    domains = {name: joules(part) for name, part in model["domains"].items()}
    return joules(model) | {"domains": domains, "inputs": {"wall_s": wall_s, "cpu_s": wall_s}}


def _host_use(wall_s):
    marks = tuple(UsageSample(*[wall_s * n / 8] * 3, {}) for n in range(1, 9))
    return serialization.dump(HostUse(cpu_mask="f", marks=marks))
