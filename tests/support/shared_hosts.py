"""The results of many runs on one host, as its ranks or as separate jobs side by side."""

from dataclasses import replace

from tests.support.logged import MACHINE, result
from wattprint_core.estimate import DomainEstimate
from wattprint_core.formats.tracked_result import DistributedJob, HostUse, UsageSample

CPUS, WALL_S, SAMPLES = 512, 30.0, 10
IDLE_W, CPU_W, BOARD_W, LOAD = 512.0, 10.0, 100.0, 0.5
LAYOUTS = {
    "modelled, unpinned": ("model", "unpinned"),
    "modelled, pinned": ("model", "pinned"),
    "modelled, one quota": ("model", "one quota"),
    "modelled, a quota each": ("model", "own quota"),
    "metered, unpinned": ("meter", "unpinned"),
    "metered, pinned": ("meter", "pinned"),
    "GPUs that all see": ("all boards", "unpinned"),
    "a GPU each": ("own board", "pinned"),
}
_MACHINE = replace(MACHINE, logical_cpus=CPUS)
_BENDS = {"package": ((0.02 * CPUS, 1.0), (0.1 * CPUS, 1.0), (0.5 * CPUS, 1.0))}


def host_results(count, source, limit, *, host="h", as_ranks=True, apart_s=None):
    """Each starts `apart_s` after the last. By default, all have started in a third of a run."""
    apart_s = apart_s or WALL_S / 3 / count
    jobs = [DistributedJob(host, n, count) if as_ranks else None for n in range(count)]
    busy = LOAD * min(count, WALL_S / apart_s)
    return [_result(n, n * apart_s, source, limit, host, job, busy) for n, job in enumerate(jobs)]


def _result(number, start_s, source, limit, host, job, busy):
    mask = 1 << number % CPUS if limit == "pinned" else 2**CPUS - 1
    quotas = {"one quota": (4.0, "pod"), "own quota": (1.0, f"pod {number}")}
    quota_cpus, quota_group = quotas.get(limit, (None, None))
    share = (quota_cpus or mask.bit_count()) / CPUS
    gpus = {"all boards": tuple("abcdefgh"), "own board": (str(number),)}.get(source, ())
    read_w = {"package": IDLE_W + CPU_W * busy} if source == "meter" else {}
    read_w |= {"gpu": BOARD_W * len(gpus)} if gpus else {}
    static_j, dynamic_j = IDLE_W * share * WALL_S, CPU_W * LOAD * WALL_S
    joules, basis = static_j + dynamic_j, "measured" if source == "meter" else "calibrated"
    split = {"static_j": static_j, "dynamic_j": dynamic_j}
    domains = {"package": DomainEstimate(joules, joules / 2, joules * 2, basis, **split)}
    if gpus:
        domains["gpu"] = DomainEstimate(*[read_w["gpu"] * WALL_S] * 3, "measured")
    limits = {"quota_cpus": quota_cpus, "quota_group": quota_group, "gpus": gpus}
    times_s = [WALL_S * (n + 1) / SAMPLES for n in range(SAMPLES)]
    use = job and HostUse(
        cpu_mask=f"{mask:x}",
        idle_w={"package": (IDLE_W,) * 3} if source == "meter" else {},
        bends={} if source == "meter" else _BENDS,
        marks=tuple(
            UsageSample(s, LOAD * s, busy * s, {name: w * s for name, w in read_w.items()})
            for s in times_s
        ),
        **limits,
    )
    made = result(
        "train",
        {name: domain.energy_j for name, domain in domains.items()},
        start_s,
        start_s + WALL_S,
        **limits | {"host": host, "node": host, "job": job, "host_use": use, "share": share},
        machine=_MACHINE,
        host_cpus=CPUS,
        cpu_mask=f"{mask:x}" if limit == "pinned" else None,
        machine_j=sum(read_w.values()) * WALL_S or None,
    )
    low_j, high_j = (sum(domain.joules[n] for domain in domains.values()) for n in (1, 2))
    return replace(made, domains=domains, low_j=low_j, high_j=high_j)
