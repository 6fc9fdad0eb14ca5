"""Reading the jobs that Slurm's `sacct` exports, and the hardware that they ran on."""

from wattprint.importers.slurm.draft import draft_nodes
from wattprint.importers.slurm.export import is_sacct
from wattprint.importers.slurm.nodes import SlurmHardware
from wattprint.importers.slurm.nodes_file import slurm_hardware
from wattprint.importers.slurm.reader import read_sacct

__all__ = ["SlurmHardware", "draft_nodes", "is_sacct", "read_sacct", "slurm_hardware"]
