"""The workloads' counters, against a made-up cgroup tree, scripted sensors and a scripted clock."""

import os
import random
import sys
from collections import Counter

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.cgroups import ID, OTHER_ID, POD, UID, MadeUpTree, name_in_docker, name_in_pod
from tests.support.commands import cli
from tests.wattprint.test_service_metrics import HOST, Scripted
from wattprint.service import workloads
from wattprint.service.metrics import exposition
from wattprint.service.monitor import Monitor
from wattprint.service.workloads import WorkloadLedger

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the file names of Linux")
COUNTERS = ("energy_joules", "energy_low_joules", "energy_high_joules", "co2e_grams")
APP = f"{POD}/crio-{ID}.scope"


class Node:
    """A machine of 20 W idle and 12 W a busy CPU. Every scrape checks the sums and the counters."""

    def __init__(self, folder, limit=100, metered=(), domain="package"):
        self.tree = MadeUpTree(folder / "cgroup")
        self.tree.use("old.service", 5000)
        self.machine = machine = Scripted(folder, HOST, metered, domain, {"pue": 1.5})
        ledger = WorkloadLedger(self.tree.top, folder, limit, expiry_s=60)
        machine.monitor = Monitor(machine.monitor.context, machine.monitor._calculator, ledger)
        self.values = {}

    def run(self, wall_s, used_s=(), other_s=0, **meter_j):
        for path, cpu_s in dict(used_s).items():
            self.tree.use(path, cpu_s)
        self.machine.run(wall_s, sum(dict(used_s).values()) + other_s, **meter_j)
        families = text_string_to_metric_families(exposition(self.machine.monitor).decode())
        self.samples = [sample for family in families for sample in family.samples]
        values = {(s.name, *sorted(s.labels.items())): s.value for s in self.samples}
        assert len(values) == len(self.samples), "a series is there twice"
        for key in values.keys() & self.values.keys():
            assert values[key] >= self.values[key] or not key[0].endswith("_total")
            assert values[key] == self.values[key] or ("kind", "expired") not in key
        self.values = values
        for name in COUNTERS:
            whole = self.summed(f"wattprint_{name}_total", "domain", "basis")
            parts = self.summed(f"wattprint_workload_{name}_total", "domain", "basis")
            assert parts == pytest.approx(whole, rel=1e-12)
            assert whole

    def summed(self, name, *labels):
        sums = Counter()
        for sample in (sample for sample in self.samples if sample.name == name):
            sums[" ".join(filter(None, map(sample.labels.get, labels)))] += sample.value
        return dict(sums)

    def joules(self, *labels):
        sums = self.summed("wattprint_workload_energy_joules_total", *labels)
        return pytest.approx({key: joules for key, joules in sums.items() if joules > 1e-9})


def test_each_joule_is_in_one_series(tmp_path):
    node = Node(tmp_path)
    name_in_pod(tmp_path)
    scope = "system.slice/slurmstepd.scope"
    used_s = {APP: 10, POD: 1, "old.service": 2, f"{scope}/job_7/step_0": 20, scope: 3}
    node.run(10, used_s, other_s=4)
    assert node.joules("kind", "name") == {
        "idle": 200,
        "rest": 48,
        "container app": 120,
        "pod web-0": 12,
        "unit old.service": 24,
        "unit slurmstepd.scope": 36,
        "slurm_job 7": 240,
    }
    assert node.joules("pod_namespace", "pod_name", "pod_id") == {f"shop web-0 {UID}": 132, "": 548}
    figures = [node.summed(f"wattprint_workload_{n}_total", "id")[ID] for n in COUNTERS]
    assert figures == pytest.approx([120, 100, 144, 120 * 1e-4 * 1.5])


def test_workloads_that_exceed_the_machines_ticks_share_what_it_has(tmp_path):
    node = Node(tmp_path)
    node.run(3, {"a.service": 3, "b.service": 1}, other_s=-2)
    assert node.joules("kind", "id") == {"idle": 60, "unit a.service": 18, "unit b.service": 6}


def test_a_slurm_job_within_a_pod_is_part_of_that_pod(tmp_path):
    node = Node(tmp_path)
    name_in_pod(tmp_path)
    node.run(3, {APP: 1, f"{APP}/system.slice/slurmstepd.scope/job_7": 2})
    assert node.joules("pod_name", "name") == {"": 60, "web-0 app": 12, "web-0 7": 24}


def test_a_meters_idle_power_goes_to_no_workload(tmp_path):
    node = Node(tmp_path, metered=("package",))
    node.run(10, package=300)
    node.run(10, {"a.service": 3}, other_s=1, package=380)
    assert node.joules("kind") == {"idle": 600, "unit": 60, "rest": 20}


def test_a_gpu_is_all_in_the_rest(tmp_path):
    node = Node(tmp_path, metered=("gpu",), domain="system")
    node.run(3, {"a.service": 1}, gpu=300)
    assert node.joules("kind", "domain") == {"idle host": 60, "unit host": 12, "rest gpu": 300}


def test_an_ended_workload_stays_until_it_expires_and_may_come_back(tmp_path):
    node = Node(tmp_path)
    node.run(3, {"a.service": 1, "b.service": 2})
    node.tree.remove("a.service")
    node.tree.remove("b.service")
    node.run(100)  # however long the interval in which it ended
    node.run(59, {"b.service": 1})
    assert node.joules("id") == {"": 162 * 20, "a.service": 12, "b.service": 36}
    node.run(1)
    assert node.joules("kind") == {"idle": 163 * 20, "expired": 12, "unit": 36}
    assert "a.service" not in str(node.values)


def test_those_past_the_limit_are_in_the_rest_until_there_is_room(tmp_path):
    node, used_s = Node(tmp_path, limit=2), {"a.service": 1, "b.service": 3, "c.service": 2}
    node.tree.remove("old.service")
    node.run(3, used_s)
    assert node.joules("kind", "id") == {
        "idle": 60,
        "rest": 12,
        "unit b.service": 36,
        "unit c.service": 24,
    }
    assert node.summed("wattprint_workloads_over_limit") == {"": 1}
    node.tree.remove("b.service")
    node.run(1)
    node.run(60, {"a.service": 5})
    assert node.joules("kind") == {"idle": 1280, "rest": 12, "expired": 36, "unit": 24 + 60}
    assert node.summed("wattprint_workloads_over_limit") == {"": 0}


def test_a_failed_scan_is_made_up_for(tmp_path, monkeypatch):
    node = Node(tmp_path)
    node.run(3)
    with monkeypatch.context() as patch:
        patch.setattr(workloads, "scan", lambda tops: 1 / 0)
        node.run(3, {"old.service": 1})
    assert node.machine.monitor.totals.failing
    node.run(3, {"old.service": 1})
    assert node.joules("kind") == {"idle": 180, "unit": 24}


def test_any_name_stays_one_label(tmp_path):
    node, name = Node(tmp_path), 'a"} 1\nb\\'
    name_in_docker(tmp_path, OTHER_ID, r'{"Name": "/a\"} 1\nb\\"}')
    not_utf8 = (os.fsdecode(b"\xff.service"), os.fsdecode(b"\xfe.service"))
    node.run(3, dict.fromkeys((f"docker/{OTHER_ID}", *not_utf8), 1))
    assert node.joules("name") == {"": 60, name: 12, "?.service": 24}


def test_the_sums_hold_while_workloads_and_a_meter_come_and_go(tmp_path):
    node, chance = Node(tmp_path, limit=5, metered=("package", "dram")), random.Random(1)
    paths = [APP, f"{POD}/{OTHER_ID}", *(f"slurm/uid_0/job_{n}" for n in range(8))]
    for step in range(20):
        if step == 10:
            name_in_pod(tmp_path)
        for path in chance.sample(paths, 6):
            if (node.tree.top / path).exists():
                node.tree.remove(path)
        used_s = {path: chance.random() * 9 for path in chance.sample(paths, 2)}
        meter_j = {"package": chance.uniform(900, 2000), "dram": 90} if step % 7 != 3 else {}
        node.run(30, used_s, chance.uniform(-1, 1), **meter_j)
        assert (
            len(node.summed("wattprint_workload_co2e_grams_total", "kind", "id", "name")) <= 5 + 3
        )
    by_basis = node.summed("wattprint_workload_energy_joules_total", "kind", "basis")
    assert min(by_basis["expired measured"], by_basis["expired calibrated"]) > 0


def test_without_the_flag_there_is_no_such_metric(tmp_path):
    machine = Scripted(tmp_path, HOST, (), "package", {})
    machine.run(3, 1)
    assert b"workload" not in exposition(machine.monitor)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--max-workloads 5", "--max-workloads needs --workloads"),
        ("--workloads --expire-after soon", "--expire-after is 'soon'"),
        ("--workloads --cgroup-root {}", "give the folder with --cgroup-root"),
        ("--workloads --host-root {}/none", "is no folder"),
    ],
)
def test_a_bad_flag_is_refused(tmp_path, line, message):
    done = cli("estimate", "serve", "--port", 0, *line.format(tmp_path).split())
    assert (done.status, message in done.err) == (2, True), done.err
