"""Bundles for tests of the modeller's commands."""

from tests.support import needs
from tests.support.commands import cli
from wattprint_core.formats.bundle import Bundle
from wattprint_core.formats.envelope import write_bundle
from wattprint_core.machine import Machine


def bundle_of(runs, folder, machine="bench"):
    path = folder / "runs.bundle"
    write_bundle(Bundle(Machine(machine), "imported", tuple(runs)), path)
    return path


def imported(relative, folder, *options):
    """Make a bundle of a file of ../shared/data/cpu, through `collector import`."""
    path, source = folder / "shared.bundle", needs.shared(f"cpu/{relative}")
    cli("collector", "import", source, "--machine", "m", "--out", path, "--json", *options).json()
    return path


def thesis_bundle(folder):
    columns = ("--column", "package_j=cpu energy", "--column", "dram_j=dram energy")
    return imported("verma-i7-8565u/thesis-dataset.csv", folder, *columns)
