"""Fit the server prior to SPECpower results, and score it on CPU models that were held out."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean, median

import numpy as np
from scipy import optimize

from wattprint_core.machine import Machine
from wattprint_core.statistics import student_t
from wattprint_models.catalogue.cpu_names import model_key
from wattprint_models.catalogue.generations import Generation, generation_of
from wattprint_models.catalogue.servers import GIB, Server, describe_server
from wattprint_models.catalogue.tables import Accuracy, Era, Watts, situation
from wattprint_models.prior.server import WAKING_LOAD, server_coefficients
from wattprint_models.profiles.terms import parse_term

LOADS = tuple(tenth / 10 for tenth in range(11))
ERA_STARTS = (2006, 2009, 2012, 2017)
"""Where the platform changed: memory controllers on the chip, Sandy Bridge, Skylake and EPYC."""
GUEST_CPUS = 2


@dataclass(frozen=True)
class ServerResult:
    """One SPECpower submission: a server, and its power at each of `LOADS`."""

    key: str
    generation: Generation
    name: str
    sockets: int
    cores: int
    threads: int
    memory_gib: float
    tdp_w: float
    power_w: tuple[float, ...]


@dataclass(frozen=True)
class Prediction:
    """One machine's predicted and measured watts at several loads. `group` is what was held out."""

    group: str
    predicted_w: Sequence[float]
    measured_w: Sequence[float]


def usable_results(
    rows: Iterable[Mapping[str, str]], ratings: Mapping[str, float]
) -> list[ServerResult]:
    """Return the results whose CPU name gives a server generation and a rating."""
    columns = ["idle_w", *(f"load_{load * 100:.0f}_w" for load in LOADS[1:])]
    results = []
    for row in rows:
        name, key = row["cpu_name"], model_key(row["cpu_name"])
        if key in ratings and (generation := generation_of(Machine(name, name))):
            sockets, cores, threads = (int(row[size]) for size in ("chips", "cores", "threads"))
            hardware = sockets, cores, threads, float(row["memory_gb"]), ratings[key]
            power_w = tuple(float(row[column]) for column in columns)
            results.append(ServerResult(key, generation, name, *hardware, power_w))
    return results


def threads_by_model(results: Iterable[ServerResult]) -> dict[str, int]:
    """Return each CPU's commonest count of threads a socket, since a few submissions mistype it."""
    counts: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for result in results:
        counts[result.key][result.threads // result.sockets] += 1
    return {key: counts[key].most_common(1)[0][0] for key in sorted(counts)}


def by_era(results: Iterable[ServerResult]) -> dict[int, list[ServerResult]]:
    eras: dict[int, list[ServerResult]] = {start: [] for start in ERA_STARTS}
    for result in results:
        eras[max(start for start in ERA_STARTS if start <= result.generation.year)].append(result)
    return eras


def fit_era(first_year: int, results: Sequence[ServerResult]) -> Era:
    """Fit non-negative least squares on relative errors, with each CPU model weighing the same."""
    repeats = Counter(result.key for result in results)
    shapes = np.array([[1, min(load / WAKING_LOAD, 1), load] for load in LOADS])
    rows, targets = [], []
    for result in results:
        weight = 1 / math.sqrt(repeats[result.key])
        contents = [1, result.sockets * result.tdp_w, result.memory_gib]
        rows.append(np.kron(shapes, contents) * weight / np.array(result.power_w)[:, None])
        targets += [weight] * len(LOADS)
    solution = optimize.nnls(np.vstack(rows), np.array(targets))[0].reshape(3, 3)
    idle, waking, working = (Watts(*(round(float(x), 4) for x in part)) for part in solution)
    gib_per_socket = [result.memory_gib / result.sockets for result in results]
    return Era(
        first_year=first_year,
        last_year=max(result.generation.year for result in results),
        idle=idle,
        waking=waking,
        working=working,
        usual_gib_per_socket=median(gib_per_socket),
        most_gib_per_socket=max(gib_per_socket),
        accuracy={},
    )


def held_out(first_year: int, results: Sequence[ServerResult]) -> dict[str, list[Prediction]]:
    """Predict each server, in each situation, by a fit that saw no server with its CPU model.

    A generation's typical part is not scored where it would stand in for itself.
    """
    predictions = defaultdict(list)
    for key in sorted({result.key for result in results}):
        era = fit_era(first_year, [result for result in results if result.key != key])
        for result, rated, size_known in product(results, (True, False), (True, False)):
            typical = key == model_key(result.generation.typical_part)
            if result.key == key and ((rated and size_known) or not typical):
                server = _as_seen(result, rated=rated, size_known=size_known)
                share = result.threads / server.logical_cpus
                predicted_w = [share * server_power_w(server, era, load) for load in LOADS]
                predictions[situation(rated=rated, size_known=size_known)].append(
                    Prediction(key, predicted_w, result.power_w)
                )
    return dict(predictions)


def server_power_w(server: Server, era: Era, load: float) -> float:
    inputs = {"wall_s": 1.0, "cpu_s": load * server.logical_cpus}
    terms = server_coefficients(server, era).items()
    return sum(coefficient * parse_term(term).value(inputs) for term, coefficient in terms)


def accuracies(
    predictions: Mapping[str, Sequence[Prediction]], least: float
) -> dict[str, Accuracy]:
    """Return the error and the interval of each situation.

    No interval is narrower than `least`, nor than that of a situation with more known. An era holds
    a few dozen CPU models, whose tuned servers can be much alike by chance.
    """
    found: dict[str, Accuracy] = {}
    for rated, size_known in product((True, False), (True, False)):
        name = situation(rated=rated, size_known=size_known)
        easier = (
            situation(rated=True, size_known=size_known),
            situation(rated=rated, size_known=True),
        )
        floors = [found[other].interval_factor for other in easier if other in found]
        factor = max([interval_factor(predictions[name]), least, *floors])
        found[name] = Accuracy(round(mean_error(predictions[name]), 3), round(factor, 2))
    return found


def mean_error(predictions: Iterable[Prediction]) -> float:
    """Return Σ|predicted − measured| / Σ measured within each group, averaged over the groups."""
    errors = []
    for group in _grouped(predictions):
        predicted_w, measured_w = _stacked(group)
        errors.append(float(np.abs(predicted_w - measured_w).sum() / measured_w.sum()))
    return fmean(errors)


def interval_factor(predictions: Iterable[Prediction]) -> float:
    """Size a 90% interval for the load that is hardest to predict, so it holds at any load."""
    squares = [np.mean(np.log(np.divide(*_stacked(g))) ** 2, axis=0) for g in _grouped(predictions)]
    return math.exp(student_t(len(squares), 0.9) * math.sqrt(np.mean(squares, axis=0).max()))


def coverage(predictions: Iterable[Prediction], factor: float) -> list[list[float]]:
    """Return, for each group and load, the share of measurements that the interval holds."""
    ratios = (np.abs(np.log(np.divide(*_stacked(group)))) for group in _grouped(predictions))
    return [np.mean(ratio <= math.log(factor), axis=0).tolist() for ratio in ratios]


def _as_seen(result: ServerResult, *, rated: bool, size_known: bool) -> Server:
    """Describe the server as the prior infers it from bare metal, or from a small guest on it."""
    name = result.name if rated else f"Processor ({result.generation.name})"
    memory_bytes = round(result.memory_gib * GIB)
    machine = Machine(name, name, virtual=not size_known)
    if size_known:
        machine = replace(machine, sockets=result.sockets, cores=result.cores)
        machine = replace(machine, logical_cpus=result.threads, memory_bytes=memory_bytes)
    else:
        memory_bytes = memory_bytes * GUEST_CPUS // result.threads
        machine = replace(machine, logical_cpus=GUEST_CPUS, memory_bytes=memory_bytes)
    host_cpus = result.threads if size_known else None
    return describe_server(machine, host_cpus, result.tdp_w if rated else None, threads={})


def _grouped(predictions: Iterable[Prediction]) -> list[list[Prediction]]:
    groups = defaultdict(list)
    for prediction in predictions:
        groups[prediction.group].append(prediction)
    return list(groups.values())


def _stacked(group: Sequence[Prediction]) -> "tuple[np.ndarray, np.ndarray]":
    return np.array([p.predicted_w for p in group]), np.array([p.measured_w for p in group])
