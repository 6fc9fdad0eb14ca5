"""Rebuild the shipped profiles and their reference figures, through the real commands."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from scripts import kernel_profile
from scripts.machines import MACHINES, MeasuredMachine
from scripts.programs import run_json
from scripts.reference_figures import reference_csv
from wattprint_core.files import write_atomic
from wattprint_core.formats.runs_csv import open_runs
from wattprint_modeller.validate.reference_runs import SUFFIX
from wattprint_models.profiles.profile import read_profile

PROFILES = Path(__file__).parents[1] / "profiles"


def import_and_build(machine: MeasuredMachine, data: Path, out: Path) -> Any:
    """Write one machine's profile, and return what `modeller build --json` printed."""
    limit = [f"--max-error={machine.max_error_percent}"] if machine.max_error_percent else []
    with tempfile.TemporaryDirectory() as folder:
        bundle, runs = Path(folder, "bundle.json"), machine.runs_file(data, Path(folder))
        run_json("collector", "import", runs, "--out", bundle, *machine.import_options())
        return run_json("modeller", "build", bundle, "--out", out, *limit)


def write_reference(machine: MeasuredMachine, data: Path, profile: Path) -> None:
    """Write a profile's reference figures beside it."""
    with (
        tempfile.TemporaryDirectory() as folder,
        open_runs(machine.runs_file(data, Path(folder))) as runs,
    ):
        figures = reference_csv(read_profile(profile), [run for _, run in runs])
    write_atomic(profile.with_name(profile.stem + SUFFIX), figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds cpu/, gpu/")
    parser.add_argument("--out", type=Path, default=PROFILES, help="default: profiles/")
    parser.add_argument("names", nargs="*", help="default: all")
    arguments = parser.parse_args()
    shipped = {machine.name: machine for machine in MACHINES if machine.shipped}
    names = [*shipped, kernel_profile.NAME]
    if unknown := set(arguments.names) - set(names):
        parser.error(f"{min(unknown)} is not one of {', '.join(names)}")
    for name in arguments.names or names:
        if name == kernel_profile.NAME:
            path = kernel_profile.write_profile(arguments.data, arguments.out, run_json)
        else:
            path = arguments.out / f"{name}.toml"
            import_and_build(shipped[name], arguments.data, path)
            write_reference(shipped[name], arguments.data, path)
        print(f"Wrote {path} and its reference figures", flush=True)


if __name__ == "__main__":
    main()
