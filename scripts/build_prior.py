"""Derive the prior's tables from public data, and print its errors beside CodeCarbon's."""

import argparse
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from scripts.prior import codecarbon, specpower
from scripts.prior.ratings import ratings_by_key, ratings_text
from scripts.prior.specpower import LOADS, Prediction, ServerResult, coverage, mean_error
from scripts.sources import markdown_table, read_rows
from wattprint_core import serialization
from wattprint_core.files import write_atomic
from wattprint_core.machine import Machine
from wattprint_models.catalogue import tables
from wattprint_models.catalogue.cpu_names import model_key
from wattprint_models.catalogue.servers import GIB, describe_server
from wattprint_models.catalogue.tables import Era, ServerTables, situation

CREDIT = (
    "Written by `make prior`. Fitted to SPECpower_ssj2008 results, which vendors submitted to the "
    "Standard Performance Evaluation Corporation, as compiled in cloud-energy (MIT licence, "
    "copyright 2022 Green Coding Solutions). SPEC and SPECpower are trademarks of SPEC."
)
BARE_METAL = situation(rated=True, size_known=True)
# File, CPU, cores and logical CPUs of two sockets. The data does not record their memory.
CLOUDSUITE = (
    ("xeon-x5650", "Intel Xeon X5650", 12, 24),
    ("opteron-6234", "AMD Opteron 6234", 24, 24),
    ("opteron-6140", "AMD Opteron 6140", 16, 16),
)
CLOUDSUITE_GIB = (16, 64)
PEER_MODES: dict[str, Callable[[float, float, float], float]] = {
    "CodeCarbon, machine": codecarbon.machine_mode_w,
    "CodeCarbon, process": codecarbon.process_mode_w,
}


@dataclass(frozen=True)
class PriorBuild:
    """The prior's tables, with the results and held-out predictions of each era by first year."""

    ratings: Mapping[str, float]
    results: Mapping[int, Sequence[ServerResult]]
    predictions: Mapping[int, Mapping[str, Sequence[Prediction]]]
    servers: ServerTables

    def files(self) -> dict[str, str]:
        header = {**serialization.versioned("server-prior", tables.FORMAT_MAJOR), "credit": CREDIT}
        servers = json.dumps({**header, **serialization.dump(self.servers)}, indent=1) + "\n"
        return {tables.RATINGS_FILE: ratings_text(self.ratings), tables.SERVERS_FILE: servers}


def build(data: Path) -> PriorBuild:
    rows = read_rows(data / "cpu/specpower/servers.csv")
    ratings = ratings_by_key(rows) | ratings_by_key(read_rows(data / "cpu/tdp/cpu-tdp.csv"))
    usable = specpower.usable_results(rows, ratings)
    results = specpower.by_era(usable)
    predictions = {year: specpower.held_out(year, found) for year, found in results.items()}
    pooled = specpower.interval_factor(p for era in predictions.values() for p in era[BARE_METAL])
    eras = tuple(
        replace(
            specpower.fit_era(year, found), accuracy=specpower.accuracies(predictions[year], pooled)
        )
        for year, found in results.items()
    )
    servers = ServerTables(eras, specpower.threads_by_model(usable))
    return PriorBuild(ratings, results, predictions, servers)


def report(built: PriorBuild, data: Path) -> list[str]:
    """Return three Markdown tables, as docs/prior.md holds them."""
    return [_era_table(built), _situation_table(built), _cloudsuite_table(built, data)]


def _era_table(built: PriorBuild) -> str:
    header = ["generations", "servers", "CPU models", "prior", "interval"]
    rows = []
    for era in built.servers.eras:
        label = f"{era.first_year} to {era.last_year}"
        interval = f"×{era.accuracy[BARE_METAL].interval_factor:.2f}"
        rows.append(_era_row(built, [era], label, interval))
    rows.append(_era_row(built, built.servers.eras, "all", ""))
    return markdown_table([*header, *PEER_MODES], rows)


def _era_row(built: PriorBuild, eras: Sequence[Era], label: str, interval: str) -> list[str]:
    results = [result for era in eras for result in built.results[era.first_year]]
    ours = [p for era in eras for p in built.predictions[era.first_year][BARE_METAL]]
    peers = [mean_error(_peer(result, mode) for result in results) for mode in PEER_MODES.values()]
    counts = [str(len(results)), str(len({result.key for result in results}))]
    return [label, *counts, f"{mean_error(ours):.1%}", interval, *(f"{e:.1%}" for e in peers)]


def _peer(result: ServerResult, mode: Callable[[float, float, float], float]) -> Prediction:
    predicted_w = [mode(result.sockets * result.tdp_w, load, result.memory_gib) for load in LOADS]
    return Prediction(result.key, predicted_w, result.power_w)


def _situation_table(built: PriorBuild) -> str:
    latest, rows = built.servers.eras[-1], []
    for name, accuracy in latest.accuracy.items():
        everything: list[Prediction] = []
        within = []
        for era in built.servers.eras:
            predictions = built.predictions[era.first_year][name]
            everything += predictions
            within += coverage(predictions, era.accuracy[name].interval_factor)
        by_load = [fmean(column) for column in zip(*within, strict=True)]
        recent = [f"{accuracy.held_out_error:.1%}", f"×{accuracy.interval_factor:.2f}"]
        covered = [f"{fmean(by_load):.0%}", f"{min(by_load):.0%}"]
        rows.append([name, f"{mean_error(everything):.1%}", *covered, *recent])
    header = ["situation", "error", "covered", "at the worst load"]
    return markdown_table([*header, f"error from {latest.first_year}", "its interval"], rows)


def _cloudsuite_table(built: PriorBuild, data: Path) -> str:
    rows = []
    for stem, name, cores, cpus in CLOUDSUITE:
        runs = read_rows(data / f"cpu/bsc-cloudsuite/{stem}.csv")
        for gib in CLOUDSUITE_GIB:
            machine = Machine(
                name, name, sockets=2, cores=cores, logical_cpus=cpus, memory_bytes=gib * GIB
            )
            rows.append([name, str(gib), *_cloudsuite_errors(built, runs, machine, gib)])
    header = ["server", "GiB", "prior", "its bias", "covered"]
    return markdown_table([*header, *PEER_MODES], rows)


def _cloudsuite_errors(
    built: PriorBuild, runs: Sequence[Mapping[str, str]], machine: Machine, gib: int
) -> list[str]:
    """Score the prior on one server, after fitting it again without that CPU model."""
    key = model_key(machine.name)
    server = describe_server(machine, machine.logical_cpus, built.ratings[key], threads={})
    shipped = built.servers.era(server.generation.year)
    others = [result for result in built.results[shipped.first_year] if result.key != key]
    era = specpower.fit_era(shipped.first_year, others)

    def predict(power_w: Callable[[float], float]) -> list[Prediction]:
        return [
            Prediction(
                run["workload"],
                [power_w(min(float(run["cpu_s"]) / float(run["wall_s"]) / server.logical_cpus, 1))],
                [float(run["system_j"]) / float(run["wall_s"])],
            )
            for run in runs
        ]

    def peer_error(mode: Callable[[float, float, float], float]) -> float:
        return mean_error(predict(lambda load: mode(2 * server.tdp_w, load, gib)))

    ours = predict(lambda load: specpower.server_power_w(server, era, load))
    bias = sum(p.predicted_w[0] for p in ours) / sum(p.measured_w[0] for p in ours) - 1
    within = fmean(row[0] for row in coverage(ours, shipped.accuracy[BARE_METAL].interval_factor))
    peers = [f"{peer_error(mode):.1%}" for mode in PEER_MODES.values()]
    return [f"{mean_error(ours):.1%}", f"{bias:+.0%}", f"{within:.0%}", *peers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds cpu/")
    data = parser.parse_args().data
    try:
        built = build(data)
        figures = report(built, data)
    except OSError as error:
        parser.error(f"Cannot read {error.filename}: {error.strerror}. Check --data.")
    for name, text in built.files().items():
        write_atomic(tables.FOLDER / name, text)
    print("\n\n".join(figures))


if __name__ == "__main__":
    main()
