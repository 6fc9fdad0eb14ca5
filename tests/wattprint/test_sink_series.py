"""The names and steps under which experiment trackers get a window's figures."""

import re

import pytest

from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sinks.run_writer import RunWriter
from wattprint.tracking.sinks.series import MAX_SERIES, MetricNames, WindowSeries
from wattprint_core.formats.tracked_result import DistributedJob, Step


class Kept(RunWriter):
    def _store(self, points, texts):
        self.stored = [(point.series.removeprefix("wattprint/"), point.step) for point in points]


def stored(*paths, **options):
    steps = [Step(1, 1, 1, path[-1], 1, 1, tuple(path[:-1])) for path in paths]
    writer = Kept()
    writer.write(*WindowSeries(WindowOptions(**options)).of_steps(steps))
    return writer.stored


@pytest.mark.parametrize(
    ("name", "series", "step"),
    [
        ("epoch 6", "epoch", 6),
        ("epoch_06", "epoch", 6),
        ("epoch6", "epoch", 6),
        ("Epoch 3/10", "Epoch", 3),
        ("epoch3/10", "epoch", 3),
        ("fold 2 of 5", "fold", 2),
        ("epoch 4: validation", "epoch_validation", 4),
        ("epoch 4, batch 9", "epoch_batch", 0),
        ("lr=0.001", "lr", 0),
        ("resnet50", "resnet50", 0),
        ("conv2d", "conv2d", 0),
        ("7", "step", 7),
        ("at 1798699462000", "at", 0),
        ("../x (%)", "x", 0),
        ("so far", "so_far_step", 0),
    ],
)
def test_a_steps_number_is_its_place_in_the_series_of_its_kind(name, series, step):
    assert stored([name]) == [(f"run/{series}", step)]


def test_kinds_are_kept_apart_and_a_series_never_goes_back():
    paths = ["epoch 1/batch 1", "epoch 1/batch 2", "epoch 1", "batch", "epoch 2/batch 1", "epoch 2"]
    assert stored(*(path.split("/") for path in paths), label="a/b") == [
        ("a_b/epoch/batch", 1),
        ("a_b/epoch/batch", 2),
        ("a_b/epoch", 1),
        ("a_b/batch", 0),
        ("a_b/epoch/batch", 3),
        ("a_b/epoch", 2),
    ]


def test_each_rank_has_its_own_series():
    assert stored(["epoch"], job=DistributedJob("job", 1, 2)) == [("run/rank_1/epoch", 0)]
    assert stored(["epoch"], job=DistributedJob("job", 0, 1)) == [("run/epoch", 0)]


def test_steps_that_are_named_after_ids_make_a_bounded_number_of_series():
    series = {name for name, _ in stored(*([f"request a{n}f"] for n in range(500)))}
    assert (len(series), "run/other_steps" in series) == (MAX_SERIES + 1, True)


def test_names_stay_distinct_and_within_mlflows_rules():
    names = MetricNames().of({"per_a%": 1, "per_a#": 2, "per_a": 3, "%": 4, "x" * 300: 5})
    assert list(names)[:4] == ["per_a", "per_a_2", "per_a_3", "unnamed"]
    job = DistributedJob("job", 99_999, 100_000)
    ((series, _),) = stored(["é:" * 200] * 9, label="/" + "x" * 300, job=job)
    assert re.fullmatch(r"(?=.{1,250}$)[\w-]+(/[\w-]+)*", f"wattprint/{series}/{list(names)[4]}_99")


def test_a_number_that_falls_is_kept_as_a_figure():
    steps = [Step(1, 1, 1, f"batch size {size}", 1, 1) for size in (64, 32)]
    points = WindowSeries(WindowOptions()).of_steps(steps).points
    assert [point.values["number"] for point in points] == [64, 32]
