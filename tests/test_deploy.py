"""The dashboard under a real Prometheus, and the DaemonSet under a schema and its own limits."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest

from tests.support import needs
from tests.support.cgroups import ID, OTHER_ID, POD, RealGroups, counted_s, name_in_pod, wait_until
from tests.support.commands import executable
from tests.support.profiles import model, write_profile
from tests.support.service import TOKEN, Client, as_command, started
from wattprint_sensors.identity import this_machine

pytestmark = [pytest.mark.heavy, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]
DEPLOY = needs.ROOT / "deploy"
JOULES = "wattprint_workload_energy_joules_total"


@pytest.fixture
def groups(tmp_path, monkeypatch):
    monkeypatch.setenv("WATTPRINT_SYSFS", str(tmp_path / "no-meter"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("WATTPRINT_TOKEN", TOKEN)
    with closing(RealGroups()) as made:
        yield made


@contextmanager
def prometheus(folder, target):
    """Give a function that answers a query, with each value under its labels' values."""
    job = {
        "job_name": "wattprint",
        "scrape_interval": "1s",
        "authorization": {"credentials": TOKEN},
    }
    job["static_configs"] = [{"targets": [target.removeprefix("http://")]}]
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    command = [needs.program("prometheus"), "--config.file=prometheus.yml"]
    command += ["--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server:

        def listening():
            assert server.poll() is None, "Prometheus has ended"
            sockets = psutil.Process(server.pid).net_connections()
            return [each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN]

        def query(expression, at_s=None):
            answer = client.get("/api/v1/query", params={"query": expression, "time": at_s})
            assert answer.ok, answer.text
            results = answer.json()["data"]["result"]
            return {
                " ".join(r["metric"].values()): r.get("values") or float(r["value"][1])
                for r in results
            }

        try:
            with Client(f"http://127.0.0.1:{wait_until(listening)[0]}") as client:
                wait_until(lambda: client.get("/-/ready").ok)
                yield query
        finally:
            server.kill()


def test_the_dashboard_adds_up_and_follows_the_kernels_counts(groups, tmp_path):
    folders = {
        "container": groups.make("unified", f"{POD}/cri-containerd-{ID}.scope"),
        "unit": groups.make("unified", "system.slice/light.service"),
        "slurm_job": groups.make("cpuacct", "slurm/uid_0/job_7/step_0"),
    }
    rests_s = {"container": 0.005, "unit": 0.08, "slurm_job": 0.03}
    loads = [groups.load(folders[kind], rest_s=rest_s) for kind, rest_s in rests_s.items()]
    groups.make("unified", f"docker/{OTHER_ID}")  # it has no name
    # A host that has only this test's groups.
    (tmp_path / "sys/fs/cgroup").mkdir(parents=True)
    for mount in ("unified", "cpuacct"):
        (tmp_path / "sys/fs/cgroup" / mount).symlink_to(groups.make(mount))
    name_in_pod(tmp_path)
    models = {"time": model({"wall_s": 20, "cpu_s": 12})}
    profile = write_profile(tmp_path / "linear.toml", models, machine=this_machine())
    flags = ["--workloads", "--host-root", tmp_path, "--profile", profile, "--intensity", 360]
    with as_command(*flags) as server, prometheus(tmp_path, server.url) as query:

        def scrapes_s():
            series = query("wattprint_interval_assumed[1h]").values()
            return [at_s for samples in series for at_s, _ in samples]

        first_s = wait_until(scrapes_s)[0]
        before_s = {kind: counted_s(folder) for kind, folder in folders.items()}
        for load in loads:
            load.start()
        wait_until(lambda: counted_s(folders["container"]) > before_s["container"] + 1.5)
        for load in loads:
            load.pause()
        used_s = {kind: counted_s(folder) - before_s[kind] for kind, folder in folders.items()}
        counted_by_s = time.time() + 1.1  # the counters advance at most once a second
        wait_until(lambda: scrapes_s()[-1] > counted_by_s)
        last_s = scrapes_s()[-1]
        span = f"{round((last_s - first_s) * 1000) + 1}ms"  # so that no rate is extrapolated
        panels = {
            panel["title"]: [query(filled(each["expr"], span), last_s) for each in panel["targets"]]
            for panel in json.loads((DEPLOY / "grafana-dashboard.json").read_text())["panels"]
        }
        text = server.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
    subprocess.run(
        [needs.program("promtool"), "check", "metrics"], input=text, text=True, check=True
    )
    low_w, power_w, high_w = (each[""] for each in panels["Power"])
    assert 0 < low_w < power_w < high_w
    (kinds_w,), hours = panels["Power by kind"], (last_s - first_s) / 3600
    assert sum(kinds_w.values()) == pytest.approx(power_w, rel=0.002)
    assert kinds_w.keys() == {"idle", "rest", "pod", *folders}
    pod_w = kinds_w["container"] + kinds_w["pod"]
    expected = {
        "Energy": [{"": watts * hours} for watts in (low_w, power_w, high_w)],
        "Carbon": [{"": power_w * hours * 0.36}],
        "Assumed intervals": [
            {"": int(re.search(r"^wattprint_interval_assumed (\d)", text, re.M)[1])}
        ],
        "Over the limit": [{"": 0}],
        "Power by domain and basis": [{"calibrated package": power_w}],
        "Carbon an hour by kind": [{kind: watts * 0.36 for kind, watts in kinds_w.items()}],
        "Namespaces": [{"shop": pod_w}],
        "Pods": [{"web-0 shop": pod_w}],
        "Containers": [{"app web-0 shop": kinds_w["container"], OTHER_ID[:12]: 0}],
        "systemd units": [{"light.service": kinds_w["unit"]}],
        "Slurm jobs": [{"7": kinds_w["slurm_job"]}],
    }
    assert panels.keys() - expected.keys() == {"Power", "Power by kind"}
    for title, answers in expected.items():
        assert panels[title] == [pytest.approx(answer, rel=0.002) for answer in answers], title
    shares = {kind: kinds_w[kind] / sum(map(kinds_w.get, folders)) for kind in folders}
    counted = {kind: cpu_s / sum(used_s.values()) for kind, cpu_s in used_s.items()}
    assert shares == pytest.approx(counted, abs=0.04)
    assert counted["container"] > counted["unit"]


def filled(expression, span):
    """Put in what Grafana does for the dashboard's variables."""
    return re.sub(r"\$__(range|rate_interval)", span, expression).replace("$instance", ".+")


def test_every_panel_takes_the_chosen_data_source():
    dashboard = json.loads((DEPLOY / "grafana-dashboard.json").read_text())
    source, instance = dashboard["templating"]["list"]
    assert (source["type"], source["query"], instance["name"]) == (
        "datasource",
        "prometheus",
        "instance",
    )
    uids = {each["datasource"]["uid"] for each in (instance, *dashboard["panels"])}
    assert uids == {f"${{{source['name']}}}"}


def manifests():
    needs.library("kubernetes_validate")
    import yaml

    return list(yaml.safe_load_all((DEPLOY / "daemonset.yaml").read_text()))


def test_the_manifest_fits_the_schema_and_a_broken_one_does_not():
    namespace, daemon_set = manifests()
    import kubernetes_validate

    for manifest in (namespace, daemon_set):
        kubernetes_validate.validate(manifest, "1.34", strict=True)
    for right, wrong in {
        "readOnlyRootFilesystem": "readOnlyRootFileSystem",
        '"containerPort": 8000': '"containerPort": "http"',
        '"mountPath": "/host/sys/fs/cgroup", ': "",
    }.items():
        broken = json.loads(json.dumps(daemon_set).replace(right, wrong))
        with pytest.raises(kubernetes_validate.ValidationError):
            kubernetes_validate.validate(broken, "1.34", strict=True)


def test_the_pod_asks_for_no_privilege():
    pod = manifests()[1]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert [key for key in pod if key.startswith("host") or key == "serviceAccountName"] == []
    assert (pod["automountServiceAccountToken"], pod["securityContext"]["runAsNonRoot"]) == (
        False,
        True,
    )
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert {mount["readOnly"] for mount in container["volumeMounts"]} == {True}
    assert container["resources"]["limits"].keys() == {"cpu", "memory"}
    assert [list(each["valueFrom"]) for each in container["env"]] == [["secretKeyRef"]]


def in_a_pod(pod, sources, own_groups):
    """Return the container's command, in namespaces and with rights like those of its manifest.

    The host's files are under /mnt and not /, and it listens on loopback.
    """
    (container,) = pod["containers"]
    volumes = {each["name"]: each["hostPath"]["path"] for each in pod["volumes"]}
    steps = ["mount -t tmpfs -o mode=755 none /mnt"]

    def bind(source, target):
        source, target = shlex.quote(str(source)), shlex.quote(str(target))
        steps.extend([f"mkdir -p {target}", f"mount --rbind {source} {target}"])
        steps.append(f"mount -o remount,bind,ro {target}")

    for mount in container["volumeMounts"]:
        path = volumes[mount["name"]]
        bind(sources.get(path, path), f"/mnt{mount['mountPath']}")
    # An image holds Python and wattprint where any user can read them, and a home folder does not.
    image = [Path(each).resolve() for each in (sys.base_prefix, needs.ROOT, sys.prefix)]
    for index, folder in enumerate(image):
        bind(folder, f"/mnt/{index}")
    private = {up for folder in image for up in folder.parents if not up.stat().st_mode & 0o001}
    for folder in (folder for folder in private if private.isdisjoint(folder.parents)):
        steps.append(f"mount -t tmpfs -o mode=755 none {shlex.quote(str(folder))}")
    for index, folder in enumerate(image):
        bind(f"/mnt/{index}", folder)
    steps += ["mount -t cgroup2 -o ro none /sys/fs/cgroup", "mount -o remount,bind,ro /", "cd /"]
    user = pod["securityContext"]
    drop = [
        needs.program("setpriv"),
        f"--reuid={user['runAsUser']}",
        f"--regid={user['runAsGroup']}",
    ]
    drop += ["--clear-groups", "--inh-caps=-all", "--bounding-set=-all", "--no-new-privs"]
    enter = [f"echo $$ > {folder}/cgroup.procs" for folder in own_groups]
    unshare = [needs.program("unshare"), "-mpCf", "--mount-proc", "--kill-child"]
    line = " ".join(container["args"]).replace("=/host", "=/mnt/host")
    line = line.replace("=0.0.0.0", "=127.0.0.1").replace("=8000", "=0")

    def after(lines):
        return ["sh", "-ec", "\n".join(["umask 022", *lines, 'exec "$@"']), "sh"]

    return [*after(enter), *unshare, *after(steps), *drop, executable("estimate"), *line.split()]


def test_the_pods_rights_are_enough_and_it_counts_the_host(groups, tmp_path):
    from prometheus_client.parser import text_string_to_metric_families

    pod = manifests()[1]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    container_id = os.urandom(32).hex()
    folder = groups.make("unified", f"{POD}/crio-{container_id}.scope")
    load, own = groups.load(folder), [groups.make(name, "own") for name in ("unified", "cpu")]
    (own[1] / "cpu.cfs_quota_us").write_text(container["resources"]["limits"]["cpu"][:-1] + "00")
    links = name_in_pod(tmp_path, container_id).parent
    links.chmod(0o755)
    env = {"PATH": os.environ["PATH"], "HOME": "/", "WATTPRINT_TOKEN": TOKEN}
    env["WATTPRINT_HOST_CPUS"] = str(2 * os.cpu_count())
    with started(in_a_pod(pod, {"/var/log/containers": links}, own), env) as client:
        (server,) = psutil.Process(client.process.pid).children()

        def metrics():
            text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
            sums = Counter()
            for family in text_string_to_metric_families(text):
                for name, labels, value, *_ in family.samples:
                    sums[name] += value
                    if name == JOULES and labels.get("id") == container_id:
                        sums[labels.get("pod_namespace"), labels.get("name")] += value
            return sums

        try:
            status = Path(f"/proc/{server.pid}/status").read_text()
            for probe in ("startupProbe", "livenessProbe"):
                assert client.get(container[probe]["httpGet"]["path"]).json() == {"status": "ok"}
            assert client.get("/metrics").status_code == 401
            load.start()
            wait_until(lambda: metrics()["shop", "app"] > 0)
            sums = metrics()
        finally:
            server.kill()
    assert re.search(r"(?ms)^Uid:\s+65532.*^NSpid:\s+\d+\s+1$.*^CapBnd:\s+0+$", status)
    assert sums[JOULES] == pytest.approx(sums["wattprint_energy_joules_total"], rel=1e-9)
    assert sums["wattprint_host_share_ratio"] == 0.5, "all the machine's CPUs, and not the quota"
    assert sums["wattprint_sampling_failures_total"] == 0
    assert "Traceback" not in client.log
