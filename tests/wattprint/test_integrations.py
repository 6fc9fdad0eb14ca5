"""The callbacks, against the real libraries, with tiny models that need no download."""

import csv
import gc
import os
import pickle
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import wattprint
from tests.support import needs, trackers
from tests.support.commands import cli
from tests.support.logged import logged

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]
TRAINER = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
TRAINER |= {"accelerator": "cpu"}


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK", "OMP_NUM_THREADS"):
        monkeypatch.setenv(name, "1")
    for name in ("HF_HOME", "KERAS_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for name, value in trackers.offline(tmp_path).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    needs.library("torch")
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


def assert_tracked(callback, epochs):
    result = callback.result
    assert (result.label, result.status, result.intensity.region) == ("tiny", "completed", "SE")
    assert [step.name for step in result.steps] == [f"epoch {n}" for n in epochs]
    assert all(step.energy_j > 0 for step in result.steps)
    assert sum(step.wall_s for step in result.steps) <= result.inputs["wall_s"] * 1.001
    assert logged()[-1] == result.to_dict()


@pytest.fixture
def keras_model():
    needs.library("keras")
    import keras
    import numpy as np

    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    return model, np.random.default_rng(0).random((64, 4))


@pytest.fixture
def keras_fit(keras_model):
    import keras

    model, x = keras_model

    def fit(callback, at_epoch_end=lambda epoch, logs: None, **options):
        probe = keras.callbacks.LambdaCallback(on_epoch_end=at_epoch_end)
        model.fit(x, x[:, 0], verbose=0, callbacks=[callback, probe], **options)

    return fit


def test_keras(keras_fit):
    from wattprint.integrations.keras import EnergyCallback

    callback, seen = EnergyCallback("tiny", region="SE"), []
    keras_fit(callback, lambda *_: seen.append((callback.forecast(), callback.result)), epochs=6)
    assert_tracked(callback, range(1, 7))
    assert seen[0][0] is None
    forecast, so_far = seen[3]
    assert forecast.high_j > so_far.energy_j
    keras_fit(callback, initial_epoch=6, epochs=8, validation_split=0.2)
    assert_tracked(callback, [7, 8])
    assert len(logged()) == 2


def test_keras_has_no_forecast_for_endless_epochs(keras_fit):
    from wattprint.integrations.keras import EnergyCallback

    def at_epoch_end(epoch, logs):
        forecasts.append(callback.forecast())
        callback.model.stop_training = epoch == 4

    callback, forecasts = EnergyCallback(), []
    keras_fit(callback, at_epoch_end, epochs=10**9)
    assert forecasts == [None] * 5


def test_a_keras_fit_that_raises_is_closed_as_failed(keras_fit):
    from wattprint.integrations.keras import EnergyCallback

    reused = EnergyCallback("reused")
    with pytest.raises(ZeroDivisionError):
        keras_fit(reused, lambda *_: 1 / 0)
    keras_fit(reused)
    with pytest.raises(ZeroDivisionError):
        keras_fit(EnergyCallback("dropped"), lambda *_: 1 / 0)
    gc.collect()
    assert [(line["label"], line["status"]) for line in logged()] == [
        ("reused", "failed"),
        ("reused", "completed"),
        ("dropped", "failed"),
    ]


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def test_keras_logs_reach_the_history_and_callbacks_that_are_listed_earlier(keras_model, capsys):
    import keras

    from wattprint.integrations.keras import EnergyCallback

    def count(epoch, logs):
        energy.count(64, "sample (raw)")
        energy.count(epoch, "late")

    (model, x), energy = keras_model, EnergyCallback(region="SE")
    callbacks = [
        keras.callbacks.CSVLogger("log.csv"),
        keras.callbacks.EarlyStopping("wattprint/energy_j", patience=2, mode="min"),
        keras.callbacks.LambdaCallback(on_epoch_begin=count),
        energy,
    ]
    history = model.fit(x, x[:, 0], epochs=9, callbacks=callbacks, verbose=2).history
    assert callbacks[-1] is energy
    assert {len(values) for values in history.values()} == {3}
    so_far_j = history["wattprint/energy_j"]
    assert 0 < so_far_j[0] < so_far_j[-1] <= energy.result.energy_j
    assert sum(history["wattprint/epoch_energy_j"]) == pytest.approx(so_far_j[-1])
    assert history["wattprint/energy_j_per_sample_raw"][-1] == pytest.approx(so_far_j[-1] / 192)
    assert [float(row["wattprint/energy_j"]) for row in rows("log.csv")] == so_far_j
    assert [step.per_unit["sample (raw)"].count for step in energy.result.steps] == [64] * 3
    assert "wattprint/co2e_g" in capsys.readouterr().out


@pytest.mark.parametrize("first_is_tracked", [False, True])
def test_a_csv_that_keras_appends_to_keeps_its_columns(keras_model, first_is_tracked):
    import keras

    from wattprint.integrations.keras import EnergyCallback

    (model, x), losses = keras_model, []
    for tracking in ([EnergyCallback()] if first_is_tracked else [], [EnergyCallback()]):
        callbacks = [keras.callbacks.CSVLogger("log.csv", append=True), *tracking]
        losses += model.fit(x, x[:, 0], epochs=2, callbacks=callbacks, verbose=0).history["loss"]
    assert [float(row["loss"]) for row in rows("log.csv")] == losses
    assert not any(None in (*row, *row.values()) for row in rows("log.csv"))
    assert (float(rows("log.csv")[-1].get("wattprint/energy_j", 0)) > 0) == first_is_tracked


LIGHTNING_MODULE = """
import torch
import {package} as pl

class Line(pl.LightningModule):
    def __init__(self, each_batch=int):
        super().__init__()
        self.layer, self.each_batch = torch.nn.Linear(4, 1), each_batch

    def training_step(self, batch, index):
        self.each_batch()
        return self.layer(batch).square().mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)

    def train_dataloader(self):
        return torch.utils.data.DataLoader(torch.rand(16, 4), 4)
"""


@pytest.mark.parametrize("package", ["lightning", "pytorch_lightning"])
def test_lightning(package):
    needs.library(package)
    from wattprint.integrations.lightning import EnergyCallback

    names = {}
    exec(LIGHTNING_MODULE.format(package=package), names)
    callback, forecasts = pickle.loads(pickle.dumps(EnergyCallback("tiny", region="SE"))), []

    def fit(epochs, each_batch=int, **options):
        trainer = import_module(package).Trainer(max_epochs=epochs, callbacks=[callback], **TRAINER)
        trainer.fit(names["Line"](each_batch), **options)
        return trainer

    fit(5, lambda: forecasts.append(callback.forecast())).save_checkpoint("five.ckpt")
    assert_tracked(callback, range(1, 6))
    assert (forecasts[0], forecasts[-1].energy_j > 0) == (None, True)
    fit(7, ckpt_path="five.ckpt")
    assert_tracked(callback, [6, 7])
    with pytest.raises(ZeroDivisionError):
        fit(1, lambda: 1 / 0)
    with pytest.raises(SystemExit):  # Lightning's own way to end, which tracking must leave alone
        fit(1000, lambda: signal.raise_signal(signal.SIGTERM))
    assert [line["status"] for line in logged()[2:]] == ["failed", "terminated"]


def test_lightning_gives_the_figures_to_its_loggers_and_monitors():
    needs.library("lightning")
    from lightning import Trainer
    from lightning.pytorch.callbacks import EarlyStopping
    from lightning.pytorch.loggers import CSVLogger

    from wattprint.integrations.lightning import EnergyCallback

    class Refusing(CSVLogger):
        def log_metrics(self, metrics, step=None):
            raise ConnectionError

    names, energy = {}, EnergyCallback(region="SE")
    exec(LIGHTNING_MODULE.format(package="lightning"), names)
    loggers = [Refusing(".", "other"), CSVLogger(".", "logs", 0)]
    stop = EarlyStopping("wattprint/energy_j", patience=2)
    options = TRAINER | {"logger": loggers, "enable_progress_bar": True}
    trainer = Trainer(max_epochs=9, callbacks=[stop, energy], **options)
    trainer.fit(names["Line"](lambda: energy.count(4, "sample")))
    *epochs, last = rows("logs/version_0/metrics.csv")
    assert [(row["epoch"], row["step"]) for row in epochs] == [("0", "4"), ("1", "8"), ("2", "12")]
    parts_j = [float(row["wattprint/epoch_energy_j"]) for row in epochs]
    assert sum(parts_j) == pytest.approx(float(epochs[-1]["wattprint/energy_j"]))
    for name in ("energy_j", "low_j", "high_j", "power_w", "co2e_g", "energy_j_per_sample"):
        assert float(last[f"wattprint/{name}"]) == energy.result.metrics()[name]
    assert trainer.callback_metrics["wattprint/energy_j"] == pytest.approx(energy.result.energy_j)


def test_two_ranks_on_one_machine_are_not_counted_twice(tmp_path):
    needs.library("lightning")
    script, options = tmp_path / "train.py", {"max_epochs": 20, "devices": 2, "strategy": "ddp"}
    options["logger"] = True
    script.write_text(
        LIGHTNING_MODULE.format(package="lightning")
        + "from wattprint.integrations.lightning import EnergyCallback\n"
        + f"pl.Trainer(callbacks=[EnergyCallback()], **{TRAINER | options}).fit(Line())\n"
    )
    loopback = "lo" if sys.platform == "linux" else "lo0"
    env = os.environ | {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": loopback}
    process = subprocess.run([sys.executable, script], env=env, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "sync_dist" not in process.stderr
    needs.library("tensorboard")  # Lightning's default logger
    (folder,) = (tmp_path / "lightning_logs").iterdir()
    assert len(trackers.tensorboard_run(folder).series["wattprint/epoch_energy_j"]) == 20
    ranks_j = [line["energy_j"] for line in logged()]
    report = cli("estimate", "report", "--json").json()
    assert (len(ranks_j), report["counted_elsewhere_j"] > 0) == (2, True)
    assert report["energy_j"] + report["counted_elsewhere_j"] == pytest.approx(sum(ranks_j))


def test_transformers(tmp_path):
    needs.library("transformers")
    import transformers

    from wattprint.integrations.transformers import EnergyCallback

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=16, num_hidden_layers=1, **sizes)
    data = [{"input_ids": [1, 2, 3, n], "labels": n % 2} for n in range(16)]
    callback, forecasts = EnergyCallback("tiny", region="SE"), []

    class Probe(transformers.TrainerCallback):
        def on_epoch_end(self, *_, **__):
            forecasts.append(callback.forecast())

    def train(epochs, **options):
        arguments = transformers.TrainingArguments(
            tmp_path, num_train_epochs=epochs, save_strategy="epoch", report_to=[], use_cpu=True
        )
        model = transformers.BertForSequenceClassification(config)
        callbacks = [callback, Probe()]
        transformers.Trainer(model, arguments, train_dataset=data, callbacks=callbacks).train(
            **options
        )

    train(5)
    assert_tracked(callback, range(1, 6))
    assert (forecasts[0], forecasts[3].energy_j > 0) == (None, True)
    train(7, resume_from_checkpoint=True)
    assert_tracked(callback, [6, 7])


def test_transformers_logs_reach_the_history_the_back_ends_and_not_the_cards_table(tmp_path):
    for library in ("transformers", "mlflow", "tensorboard"):
        needs.library(library)
    import transformers
    from huggingface_hub import ModelCard

    from wattprint.integrations.transformers import EnergyCallback

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=16, num_hidden_layers=1, **sizes)
    data = [{"input_ids": [1, 2, 3, n], "labels": n % 2} for n in range(16)]
    energy = EnergyCallback("tiny", region="SE", report_to="mlflow")
    options = {"logging_steps": 2, "eval_strategy": "epoch", "include_num_input_tokens_seen": True}
    arguments = transformers.TrainingArguments(
        "out", save_strategy="no", report_to=["mlflow", "tensorboard"], use_cpu=True, **options
    )
    model = transformers.BertForSequenceClassification(config)
    trainer = transformers.Trainer(
        model, arguments, train_dataset=data, eval_dataset=data, callbacks=[energy]
    )
    metrics = trainer.train().metrics
    history = [entry for entry in trainer.state.log_history if "wattprint/energy_j" in entry]
    so_far_j = [entry["wattprint/energy_j"] for entry in history]
    assert [entry["step"] for entry in history] == [2, 4, 6, 6]
    assert so_far_j[-1] == metrics["wattprint/energy_j"] <= energy.result.energy_j
    assert metrics["wattprint/energy_j_per_token"] == pytest.approx(so_far_j[-1] / 192)
    assert [step.per_unit["token"].count for step in energy.result.steps] == [64] * 3

    trackers.finish_sinks()
    (run,) = trackers.mlflow_runs(os.environ["MLFLOW_TRACKING_URI"])
    assert sorted(run.values("wattprint/energy_j")) == so_far_j
    assert run.values("wattprint/tiny/energy_j") == [energy.result.energy_j]
    (folder,) = (tmp_path / "out/runs").iterdir()
    stored_j = trackers.tensorboard_run(folder).values("train/wattprint/energy_j")
    assert stored_j == pytest.approx(so_far_j)

    trainer.create_model_card()
    table = (tmp_path / "out/README.md").read_text().partition("\n---\n")[2]
    assert "- Loss: " in table
    assert "wattprint" not in table.lower()
    card = ModelCard.load(wattprint.write_model_card(energy.result, "out"))
    assert card.text == table
    emissions_g = card.data["co2_eq_emissions"]["emissions"]
    assert emissions_g == pytest.approx(energy.result.co2e_g, rel=0.01)


def forecast_epochs(forecast):
    """A forecast's length, in the words that its reader sees."""
    return forecast and int(forecast.warnings[0].split()[3])


def test_transformers_forecasts_a_stream_by_its_passes(tmp_path):
    needs.library("transformers")
    import torch
    import transformers

    from wattprint.integrations.transformers import EnergyCallback

    class Stream(torch.utils.data.IterableDataset):
        def __iter__(self):
            return ({"input_ids": [1, 2, 3, n], "labels": n % 2} for n in range(16))

    class Probe(transformers.TrainerCallback):
        def on_epoch_end(self, *_, **__):
            forecasts.append(callback.forecast())

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=16, num_hidden_layers=1, **sizes)
    callback, forecasts = EnergyCallback("tiny", region="SE"), []
    arguments = transformers.TrainingArguments(
        tmp_path, max_steps=12, save_strategy="no", report_to=[], use_cpu=True
    )
    model = transformers.BertForSequenceClassification(config)
    transformers.Trainer(
        model, arguments, train_dataset=Stream(), callbacks=[callback, Probe()]
    ).train()
    assert_tracked(callback, range(1, 7))
    assert list(map(forecast_epochs, forecasts)) == [None, None, None, 6, 6, 6]


@pytest.mark.parametrize(
    ("max_epochs", "max_steps", "expected"),
    [(1000, 24, 6), (-1, 24, 6), (7, 4000, 7), (-1, -1, None), (sys.maxsize, -1, None)],
)
def test_lightning_forecasts_up_to_the_nearer_limit(max_epochs, max_steps, expected):
    needs.library("lightning")
    from lightning import Trainer

    from wattprint.integrations.lightning import EnergyCallback

    def each_batch():
        forecasts.append(callback.forecast())
        trainer.should_stop = trainer.current_epoch == 4

    names, callback, forecasts = {}, EnergyCallback(), []
    exec(LIGHTNING_MODULE.format(package="lightning"), names)
    trainer = Trainer(max_epochs=max_epochs, max_steps=max_steps, callbacks=[callback], **TRAINER)
    trainer.fit(names["Line"](each_batch))
    assert (len(callback.result.steps), forecast_epochs(forecasts[-1])) == (5, expected)
