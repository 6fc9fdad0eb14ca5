"""`modeller ops`, on made-up chains whose law is known."""

import math
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

from tests.support.bundled import bundle_of
from tests.support.commands import cli
from wattprint_core.run import Run
from wattprint_modeller.ops.slopes import fit_slopes
from wattprint_modeller.ops.tiling import find_size_scans

IDLE_W, BUSY_W = 60, 240
SWEEP = (*range(500, 551, 2), *range(600, 651, 2))


def idle(watts=(IDLE_W,) * 3):
    return [Run("idle", {"wall_s": 2}, {"gpu": 2 * power_w}) for power_w in watts]


def series(size, node_j, random=None, noise=0.0, lengths=(1000, 2000, 3000, 4000, 5000)):
    """Runs of about 2 s. A pass also has a fixed cost, worth 200 nodes."""
    runs = []
    for nodes in lengths:
        pass_j = node_j * (nodes + 200)
        passes = max(round(2 * BUSY_W / pass_j), 1)
        done = nodes * passes
        features = {"wall_s": passes * pass_j / BUSY_W, "macs": done * size**3, "ops": done}
        energy_j = passes * pass_j * (random.normal(1, noise) if noise else 1)
        conditions = {"size": size, "nodes": nodes, "passes": passes}
        runs.append(Run("gemm", features, {"gpu": energy_j}, conditions, {"operation": "Gemm"}))
    return runs


def tiled_j(size):
    """Tiles of 128 take half of the energy, and rows aligned to 8 save a tenth."""
    padded = 128 * math.ceil(size / 128)
    return 2e-11 * size * (padded**2 + size**2) * (0.9 if size % 8 == 0 else 1)


def swept(law, seed, noise=0.01):
    random = np.random.default_rng(seed)
    return [run for size in SWEEP for run in series(size, law(size), random, noise)]


def test_the_slope_leaves_out_the_fixed_cost_and_idle_power():
    (slope,) = fit_slopes(idle() + series(500, 0.005)).operations
    assert slope.with_idle.energy_j == pytest.approx(0.005)
    assert slope.without_idle.energy_j == pytest.approx(0.005 * (1 - IDLE_W / BUSY_W))
    assert slope.intercept_j == pytest.approx(1)
    assert slope.macs == 500**3


def test_the_standard_error_and_interval_are_those_of_statsmodels():
    (slope,) = fit_slopes(series(500, 0.005, np.random.default_rng(1), 0.03)).operations
    peer = sm.OLS(slope.pass_j, sm.add_constant(slope.nodes)).fit()
    fitted = slope.with_idle
    assert (fitted.energy_j, fitted.standard_error_j) == pytest.approx(
        (peer.params[1], peer.bse[1])
    )
    assert [fitted.low_j, fitted.high_j] == pytest.approx(peer.conf_int(0.1)[1])
    assert slope.without_idle is None


def test_doubt_about_idle_power_reaches_the_error():
    (slope,) = fit_slopes(idle((50, 70)) + series(500, 0.005)).operations
    assert slope.without_idle.standard_error_j == pytest.approx(10 * 0.005 / BUSY_W)


def test_flagged_runs_count_only_for_lack_of_others():
    runs = series(500, 0.005)
    spoilt = replace(runs[0], energy_j={"gpu": 9e3}, tags={**runs[0].tags, "flag": "shared GPU"})
    kept = fit_slopes([*idle(), spoilt, *runs[1:]])
    assert kept.operations[0].with_idle.energy_j == pytest.approx(0.005)
    assert not kept.notices
    notice = fit_slopes([*idle(), spoilt, *runs[3:]]).notices[-1]
    assert (notice.code, "Gemm 500" in notice.text) == ("runs_disturbed", True)


@pytest.mark.parametrize("seed", range(3))
def test_a_sweep_shows_where_tiles_fill(seed):
    sweeps = find_size_scans(fit_slopes(swept(tiled_j, seed)).operations)
    assert [[step.after_size for step in sweep.steps] for sweep in sweeps] == [[512], [640]]
    assert sweeps[0].steps[0].rise == pytest.approx(0.24, abs=0.04)
    for sweep in sweeps:
        (dip,) = sweep.dips
        assert (dip.multiple_of, dip.fall) == (8, pytest.approx(0.1, abs=0.03))


@pytest.mark.parametrize("noise", [0, 0.01, 0.08])
def test_noise_and_a_stray_size_are_no_step(noise):
    runs = swept(lambda size: 4e-11 * size**3 * (1.5 if size == 526 else 1), 0, noise)
    sweeps = find_size_scans(fit_slopes(runs).operations)
    assert [(sweep.steps, sweep.dips) for sweep in sweeps] == [((), ())] * 2


def test_the_command(tmp_path):
    runs = idle() + swept(tiled_j, 0) + series(700, 0.012) + series(900, 0.02, lengths=(10, 20))
    bundle, page = bundle_of(runs, tmp_path, "<b>gpu"), tmp_path / "ops.html"
    done = cli("modeller", "ops", bundle, "--report", page)
    assert "Gemm 700 12.0 mJ ±0.0% 9.00 mJ ±0.0% 35.0 5" in " ".join(done.out.split())
    assert "above 512." in done.out
    assert all(len(line) <= 80 for line in done.out.splitlines()[:-1])
    assert "Gemm 900" in done.err
    assert "above 640." in page.read_text()
    assert "<b>gpu" not in page.read_text()
    data = cli("modeller", "ops", bundle, "--json", "--domain", "GPU").json()
    assert (data["boundary"], data["idle_w"], len(data["operations"])) == (["gpu"], IDLE_W, 53)
    assert (data["warning_codes"], len(data["warnings"])) == (["slope_missing"], 1)
    assert data["sweeps"][1]["steps"][0]["after_size"] == 640


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        (idle(), (), "collector calibrate --ops"),
        (series(500, 0.005, lengths=(10, 20)), (), "--minutes"),
        (series(500, 0.005), ("--domain", "dram"), "They have: gpu"),
    ],
)
def test_bundles_that_give_no_slope(tmp_path, runs, options, message):
    done = cli("modeller", "ops", bundle_of(runs, tmp_path), *options)
    assert done.status == 2
    assert message in done.err


def test_a_build_from_one_operation_points_to_its_slopes(tmp_path):
    bundle = bundle_of(series(500, 0.005), tmp_path)
    done = cli("modeller", "build", bundle, "--out", tmp_path / "p.toml")
    assert done.status == 2
    assert "gemm only. `modeller ops BUNDLE`" in done.err
