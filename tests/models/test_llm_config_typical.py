"""The typical model that stands in for a number of parameters."""

import csv
import math
import statistics
from itertools import pairwise

import pytest

from tests.support import needs
from wattprint_core.errors import InputError
from wattprint_models.llm.config.typical import typical_model


@pytest.mark.parametrize(
    ("given", "params", "size"),
    [
        ("7B", 7_000_000_000, "7B"),
        ("7b", 7_000_000_000, "7B"),
        ("7e9", 7_000_000_000, "7B"),
        (7_000_000_000, 7_000_000_000, "7B"),
        ("7,000,000,001", 7_000_000_001, "7B"),
        (" 1.5 B ", 1_500_000_000, "1.5B"),
        ("1,5B", 1_500_000_000, "1.5B"),
        ("135m", 135_000_000, "135M"),
        ("2T", 2 * 10**12, "2T"),
    ],
)
def test_the_model_has_exactly_the_parameters_given(given, params, size):
    model = typical_model(given)
    assert model.architecture.params == model.architecture.active_params == params
    assert (model.name, model.guessed) == (f"a typical {size} model", True)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (7, "as in 7B for billions"),
        ("1.5", "as in 1.5B for billions"),
        ("1,500B", "could mean 1500 or 1.5"),
        *[(name, "mixture of experts") for name in ("8x7B", "8 × 22b", "30B-A3B", "17B-16E")],
        *[
            (value, "from 10M to 2T")
            for value in ("", "large", "7GB", "1k", "9M", "3T", "-7B", 0, True, math.nan, 10**400)
        ],
    ],
    ids=lambda value: str(value)[:20],
)
def test_anything_else_is_refused_with_advice(given, said):
    with pytest.raises(InputError, match=said) as caught:
        typical_model(given)
    assert caught.value.fields == ("params",)


def test_the_sizes_grow_smoothly_and_fit_the_parameters():
    models = [typical_model(10 ** (7 + step / 20)).architecture for step in range(107)]
    for smaller, larger in pairwise(models):
        assert 1 <= larger.layers / smaller.layers < 1.2
        assert 1 <= larger.hidden / smaller.hidden < 1.3
        assert smaller.kv_values <= larger.kv_values
    for model in models:
        in_layers = model.params - model.lookup_params - model.vocab * model.hidden
        assert 8 < in_layers / (model.layers * model.hidden**2) < 17
        assert model.kv_heads in (1, 2, 4, 8)


@pytest.mark.parametrize("size", ["layers", "hidden"])
def test_the_sizes_are_near_those_of_published_dense_models(size):
    with needs.shared("llm/specs/models.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["experts"] == row["state_values"] == "0"]
    real = {int(row["params"]): int(row[size]) for row in rows}
    errors = [getattr(typical_model(n).architecture, size) / real[n] - 1 for n in real]
    assert len(errors) > 30
    assert abs(statistics.median(errors)) < 0.1
    assert statistics.median(map(abs, errors)) < 0.15
