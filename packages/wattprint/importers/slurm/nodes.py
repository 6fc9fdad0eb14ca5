"""The hardware of a cluster's nodes, by partition and by node."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

from wattprint.described.description import Description, read_description
from wattprint.described.hosts import cpu_text, job_host
from wattprint_core.errors import InputError
from wattprint_core.option_names import option, spelled_as_flags
from wattprint_models.catalogue.gpus import Gpu

_WATTS = ("idle_watts", "full_watts")
MACHINE_KEYS = ("instance", "cpu", "sockets", "threads", "memory", "gpu", "gpus", *_WATTS)
SITE_KEYS = ("cpu_util", "gpu_util", "boundary", "meter", "region")


@dataclass(frozen=True, eq=False)
class NodeType:
    """Nodes that are alike."""

    description: Description
    """One second of one node. A job replaces its duration, its counts and its use."""
    cpus: float
    """The logical CPUs of one node."""
    size_known: bool
    """Whether `cpus` follows from what the user gave. Otherwise it is what is usual."""
    meter: str | None
    """What Slurm's energy plugin reads: node, rapl or none. None if the user has not said."""
    region: str | None
    words: str
    """Its hardware in words, but for its GPUs."""


class NodesTable(NamedTuple):
    """One table of a nodes file, without its blank keys."""

    title: str
    values: Mapping[str, Any]


def names_a_machine(values: Mapping[str, Any]) -> bool:
    return "cpu" in values or "instance" in values


def merged(*tables: NodesTable) -> dict[str, Any]:
    """Lay each table over those before it. One that names a machine inherits nothing of another."""
    values: dict[str, Any] = {}
    for table in tables:
        if names_a_machine(table.values) and names_a_machine(values):
            values = {key: value for key, value in values.items() if key in SITE_KEYS}
        values |= table.values
    return values


def node_type(values: Mapping[str, Any]) -> NodeType:
    """Check the options of `estimate job` that describe a node. Raises `InputError`."""
    # A node's GPUs may be named by the export alone, so their keys need no model here.
    own = {k: v for k, v in values.items() if k not in ("gpus", "gpu_util")} | {"duration": 1}
    of_gpus = read_description({"gpu": "A100", "duration": 1} | _only(values, "gpus", "gpu_util"))
    node = replace(read_description(own), gpu_util=of_gpus.gpu_util)
    size_known = bool(node.instance or node.threads or node.sockets)
    machine = job_host(replace(node, cpus=1)).machine
    words = [node.instance.name] if node.instance else []
    if node.cpu:
        words.append(f"{node.sockets} × {cpu_text(machine)}" if node.sockets else cpu_text(machine))
        words += [f"{machine.logical_cpus} CPUs"] if size_known else []
        words += [f"{node.memory_gib:g} GiB"] if node.memory_gib else []
    site = values.get("meter"), values.get("region")
    return NodeType(
        node, machine.logical_cpus or 1, size_known, *site, ", ".join(words) or "a typical server"
    )


def _only(values: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: values[key] for key in keys if key in values}


class SlurmHardware:
    """What a nodes file, or else the typed options, say of each node."""

    def __init__(
        self,
        source: str | None = None,
        every_node: NodesTable | None = None,
        partitions: Mapping[str, NodesTable] | None = None,
        nodes: Mapping[str, int] | None = None,
        node_tables: tuple[NodesTable, ...] = (),
        gpu_types: Mapping[str, Gpu] | None = None,
    ) -> None:
        """`source` is the file's name, and `nodes` gives each node's place in `node_tables`."""
        self.source, self.gpu_types = source, gpu_types or {}
        self._every_node, self._partitions = every_node or NodesTable("", {}), partitions or {}
        self._nodes, self._node_tables = nodes or {}, node_tables
        self._alike: dict[str, NodeType] = {}
        self._type = cache(self._find_type)
        self.types_of = lru_cache(maxsize=4096)(self._types_of)

    def _types_of(self, partition: str, nodes: tuple[str, ...]) -> Mapping[NodeType, int]:
        """Count a job's nodes by type. Raises `InputError` if any of them is not described."""
        counts: Counter[NodeType] = Counter()
        for place, count in Counter(map(self._nodes.get, nodes)).items():
            if isinstance(found := self._type(partition, place), str):
                raise InputError(found)
            counts[found] += count
        return counts

    def _find_type(self, partition: str, place: int | None) -> NodeType | str:
        """Return the type of the nodes of a partition and a table, or why they have none."""
        tables = [self._every_node]
        tables += [self._partitions[partition]] if partition in self._partitions else []
        tables += [] if place is None else [self._node_tables[place]]
        values = merged(*tables)
        if not (names_a_machine(values) or ("gpu" in values and not self.source)):
            return self._not_described(partition, tables[-1].title)
        if (key := repr(sorted(values.items()))) not in self._alike:
            try:
                with spelled_as_flags(None):
                    self._alike[key] = node_type(values)
            except InputError as error:
                return f"{self.source}, {tables[-1].title}: {error}"
        return self._alike[key]

    def _not_described(self, partition: str, title: str) -> str:
        if not self.source:
            ways = option("nodes", "FILE"), option("cpu", "NAME"), option("instance", "TYPE")
            return "The nodes' hardware is not known. Give {}, {} or {}.".format(*ways)
        if title:
            return f"{title} in {self.source} names no hardware. Fill in its cpu or instance."
        if partition:
            return f"{self.source} has no table for the partition {partition}. Add one."
        return f"{self.source} does not list these jobs' nodes, and the export has no Partition."
