"""The real launchers, in a network namespace that has only loopback."""

import sys

import pytest

from tests.support import needs
from tests.support.commands import cli
from tests.support.isolation import run_isolated
from tests.support.logged import logged

pytestmark = pytest.mark.heavy
TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2"]
STATIC = ["--master-addr=127.0.0.1", "--master-port=29500"]
PLAIN = """
import time, wattprint
with wattprint.track("train"):
    time.sleep(1)
"""
LIGHTNING = """
import sys, time, torch, lightning.pytorch as pl
from wattprint.integrations.lightning import EnergyCallback

class Line(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)
    def training_step(self, batch, index):
        time.sleep(0.1)
        return self.layer(batch).sum()
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)

if __name__ == "__main__":
    pl.Trainer(
        callbacks=[EnergyCallback()], strategy=sys.argv[1], devices=2, accelerator="cpu",
        max_epochs=2, logger=False, enable_checkpointing=False, enable_progress_bar=False,
    ).fit(Line(), torch.utils.data.DataLoader(torch.rand(12, 4)))
"""
TRANSFORMERS = """
import transformers as t
from wattprint.integrations.transformers import EnergyCallback

sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
model = t.BertForSequenceClassification(t.BertConfig(vocab_size=16, num_hidden_layers=1, **sizes))
data = [{"input_ids": [1, 2, 3, n], "labels": n % 2} for n in range(16)]
options = t.TrainingArguments(
    "out", use_cpu=True, ddp_backend="gloo", num_train_epochs=20, save_strategy="no", report_to=[]
)
t.Trainer(model, options, train_dataset=data, callbacks=[EnergyCallback()]).train()
"""
RAY = """
import time, ray, wattprint

@ray.remote
def rank():
    with wattprint.track("train"):
        time.sleep(3)

ray.init(num_cpus=2, include_dashboard=False, object_store_memory=80_000_000)
ray.get([rank.remote(), rank.remote()])
"""


@pytest.fixture
def launch(tmp_path, own_profile):
    on = ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK", "OMP_NUM_THREADS")
    variables = dict.fromkeys(on, "1") | {"GLOO_SOCKET_IFNAME": "lo"}

    def run(script, *launches, arguments=()):
        """Each launch is Python's arguments ahead of the script. They run at once."""
        (tmp_path / "job.py").write_text(script)
        commands = [" ".join(['"$0"', *words, "job.py", *arguments]) for words in launches or [[]]]
        together = " & ".join(commands) + " && wait $!"
        process = run_isolated(tmp_path, "sh", "-c", together, sys.executable, **variables)
        assert process.returncode == 0, process.stderr
        return logged()

    return run


def assert_one_job(lines, prefix, ranks=((0, 2), (1, 2))):
    """It paid the idle power of the CPUs that it may use, once, for as long as any rank ran."""
    assert [(line["job"]["rank"], line["job"]["ranks"]) for line in _by_rank(lines)] == [*ranks]
    report = cli("estimate", "report", "--json", "--by", "job").json()
    assert [group["job"].partition("-")[0] for group in report["groups"]] == [prefix]
    assert report["warnings"] == []
    first, second = sorted(lines, key=lambda line: line["started_unix_s"])
    ends_s = [line["started_unix_s"] + line["inputs"]["wall_s"] for line in lines]
    both_s = max(min(ends_s) - second["started_unix_s"], 0)
    wall_s = sum(line["inputs"]["wall_s"] for line in lines) - both_s
    parents = [line for line in lines if any(line["pid"] in one["ancestors"] for one in lines)]
    cpu_s = sum(line["inputs"]["cpu_s"] for line in parents or lines)
    expected_j = 20 * first["share"] * wall_s + 12 * cpu_s
    assert report["energy_j"] == pytest.approx(expected_j, rel=0.1 if parents else 0.05)


def _by_rank(lines):
    return sorted(lines, key=lambda line: line["job"]["rank"] or 0)


def test_each_torchrun_on_one_port_is_a_job_of_its_own(launch):
    needs.library("torch")
    assert_one_job(launch(PLAIN, TORCHRUN + STATIC), "torch")
    assert len({line["job"]["id"] for line in launch(PLAIN, TORCHRUN + STATIC)}) == 2


def test_torchrun_on_two_nodes(launch):
    needs.library("torch")
    nodes = [[*TORCHRUN[:2], *STATIC, "--nnodes=2", f"--node-rank={rank}"] for rank in (0, 1)]
    assert_one_job(launch(PLAIN, *nodes), "torch")


@pytest.mark.parametrize("strategy", ["ddp", "ddp_fork"])
def test_lightning(launch, strategy):
    needs.library("lightning")
    assert_one_job(launch(LIGHTNING, arguments=[strategy]), "torch")


def test_transformers_under_torchrun(launch):
    needs.library("transformers")
    assert_one_job(launch(TRANSFORMERS, TORCHRUN), "torch")


def test_ray_tasks(launch):
    needs.library("ray")
    assert_one_job(launch(RAY), "ray", ranks=[(None, None)] * 2)
