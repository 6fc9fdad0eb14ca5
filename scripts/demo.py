"""Run `make demo`: real measurements to a bundle, a profile, an estimate and a tracked job."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
OUT = "build/demo"

_STEPS = (
    (
        "Sign real measurements of a Core i7-8565U (sums of Pankhuri Verma's runs) as a bundle",
        f"collector import {OUT}/first.csv --machine i7-8565U --out {OUT}/i7.bundle",
    ),
    (
        "Fit a profile, and measure its error on workloads that it has not seen",
        f"modeller build {OUT}/i7.bundle --out {OUT}/i7.toml --report {OUT}/report.html",
    ),
    (
        "Sign the third of those measurements that was set aside",
        f"collector import {OUT}/other.csv --machine i7-8565U --out {OUT}/other.bundle",
    ),
    (
        "Check the profile on them: runs that it was not fitted to",
        f"modeller check {OUT}/i7.toml --against {OUT}/other.bundle",
    ),
    (
        "Estimate from counts, with the profile that was just built",
        f"estimate --profile {OUT}/i7.toml --ins 4.2e11 --cyc 3.9e11 --region DE",
    ),
    (
        "Track a scikit-learn training on this machine",
        "estimate run --region DE -- python docs/examples/train_digits.py",
    ),
)


def _split_measurements() -> None:
    """Write every third row to one file for the check, and the rest to another for the fit."""
    lines = (ROOT / "profiles/i7-8565U.reference.csv").read_text("utf-8").splitlines(keepends=True)
    credit = [line for line in lines if line.startswith("#")]
    header, *rows = lines[len(credit) :]
    other = rows[2::3]
    (ROOT / OUT).mkdir(parents=True)
    for name, part in (("first", [row for row in rows if row not in other]), ("other", other)):
        (ROOT / OUT / f"{name}.csv").write_text("".join([*credit, header, *part]), "utf-8")


def main() -> None:
    shutil.rmtree(ROOT / OUT, ignore_errors=True)
    _split_measurements()
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ.get("PATH", "")))
    environment = {**os.environ, "PATH": path, "WATTPRINT_HOME": str(ROOT / OUT / "home")}
    for number, (title, command) in enumerate(_STEPS, 1):
        print(f"\n# {number}. {title}\n$ {command}", flush=True)
        if status := subprocess.call(shlex.split(command), cwd=ROOT, env=environment):
            sys.exit(status)


if __name__ == "__main__":
    main()
