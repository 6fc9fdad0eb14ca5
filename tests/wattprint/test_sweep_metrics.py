"""The metrics that a command prints."""

import pytest

from wattprint.sweeps import metrics


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("acc=0.1\nepoch 2: acc=0.5, loss=3", 0.5),
        ('{"acc": 0.25, "note": "acc=9"}', 0.25),
        ("\x1b[32macc = 1e-2\x1b[0m", 0.01),
        ("acc=95%", 0.95),
        ("final acc=.5.", 0.5),
        ("acc=0.5 val_acc=0.9 val/acc=0.8", 0.5),
        ("acc=0,95", None),
        ("acc=1.2.3", None),
        ('{"acc": true}', None),
        ("{" * 5000, None),
    ],
)
def test_metrics_in_output(text, value):
    assert metrics.from_output(text.splitlines(), "acc").get("acc") == value


def test_nested_and_spaced_metric_names():
    assert metrics.from_output(['{"val": {"acc": 1}}'], None) == {"val.acc": 1}
    assert metrics.from_output(["top 1 (val)=0.5"], "top 1 (val)") == {"top 1 (val)": 0.5}
