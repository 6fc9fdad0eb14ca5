"""One attempt of a Slurm job, as both the text and the JSON of `sacct` give it."""

from collections.abc import Mapping
from typing import NamedTuple

from wattprint.importers.rows import IgnoredRow, UnreadableRow
from wattprint_core.plausibility import MAX_LOGICAL_CPUS

SACCT_LINE = (
    "SLURM_TIME_FORMAT=%s sacct -a -D -P -S now-31days -E now -o JobID,JobIDRaw,JobName,User,"
    "Account,Partition,Cluster,State,Start,End,Elapsed,TotalCPU,NodeList,AllocTRES,"
    "ConsumedEnergyRaw"
)
"""The export that holds all that is used. Its times are Unix seconds, which need no zone."""
EXPORT_AGAIN = f"Export again, with your own period after -S and -E:\n{SACCT_LINE}"

STEP = IgnoredRow("steps, whose use is part of their job's")
NEVER_STARTED = IgnoredRow("jobs that never started")
NO_NODES = ("", "None assigned", "(null)")

_NO_VALUE = 2**63
"""Slurm's "no value" and "infinite" lie just below 2^64, as does a counter that underflowed."""
_LAST_UNIX_S = 2**32 - 3
_MOST_GPUS_PER_NODE = 1024
_STATUSES = {
    "completed": ("COMPLETED", "RESIZING"),
    "failed": ("FAILED", "OUT_OF_ME", "NODE_FAIL", "BOOT_FAIL"),
    "terminated": ("CANCELLED", "TIMEOUT", "PREEMPTED", "REQUEUE", "DEADLINE"),
    "running": ("RUNNING", "SUSPENDED"),
}


class Attempt(NamedTuple):
    """A job from one start to its end. A job that was requeued has several."""

    id: str
    """The id that `sacct` shows, such as 12, 6_2 for an array's task or 18+1 for a component."""
    raw_id: str | None
    """The job's own SLURM_JOB_ID, if the export tells it."""
    name: str
    tags: Mapping[str, str]
    state: str
    start_s: float
    end_s: float | None
    elapsed_s: float
    """The time for which it held its nodes, which leaves out any suspension."""
    cpu_s: float
    """The CPU time that it used on all its nodes, or 0 if that is not known."""
    nodes: tuple[str, ...]
    """Their names, which are empty if the export gives only their number."""
    cpus: float
    tres: Mapping[str, float] | None
    """What it held on all its nodes, with memory in MiB. None if the export does not say."""
    energy_j: float | None
    """What the meters of its nodes read, whoever else used those."""

    @property
    def status(self) -> str:
        """The status of its result. A state may be cut short, or read "CANCELLED by 0"."""
        if self.end_s is None:
            return "running"
        return next(
            (s for s, states in _STATUSES.items() if self.state.startswith(states)), "exited"
        )

    @property
    def gpus(self) -> dict[str, float]:
        """Its GPUs by Slurm's name for their type, which is empty for those that have none."""
        tres = self.tres or {}
        typed = {name[9:]: n for name, n in tres.items() if name.startswith("gres/gpu:") and n}
        untyped = tres.get("gres/gpu", 0) - sum(typed.values())  # that count holds the typed ones
        return {**typed, "": untyped} if untyped > 0 else typed


SacctRow = Attempt | IgnoredRow | UnreadableRow


def checked(attempt: Attempt) -> Attempt:
    """Return an attempt without the readings that mean "no value".

    Raises `ValueError` if no job could have had its figures.
    """
    end_s, nodes = attempt.end_s or attempt.start_s, len(attempt.nodes)
    if not 0 < attempt.start_s <= end_s <= _LAST_UNIX_S:
        raise ValueError("The job ends before it starts, or its times are out of range.")
    if not 0 <= attempt.elapsed_s <= _LAST_UNIX_S - attempt.start_s:
        raise ValueError("The job's elapsed time is out of range.")
    if not 0 < attempt.cpus <= MAX_LOGICAL_CPUS * nodes:
        raise ValueError("The job started, but its count of CPUs is missing or out of range.")
    if not all(0 < count <= _MOST_GPUS_PER_NODE * nodes for count in attempt.gpus.values()):
        raise ValueError("The job's count of GPUs is out of range.")
    has_reading = attempt.energy_j and 0 < attempt.energy_j < _NO_VALUE
    could_be_used = 0 <= attempt.cpu_s <= (attempt.elapsed_s + 1) * MAX_LOGICAL_CPUS * nodes
    return attempt._replace(
        energy_j=attempt.energy_j if has_reading else None,
        cpu_s=attempt.cpu_s if could_be_used else 0.0,
        tags={key: value for key, value in attempt.tags.items() if value},
    )
