"""The two methods of `modeller build`, each with what it prints and writes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from wattprint_core import serialization
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_models.profiles.profile import Profile


@dataclass(frozen=True)
class BuildOutput:
    profile: Profile
    warnings: Sequence[str]
    show: Callable[[Path, Path | None], None]
    data: Callable[[Path, Path | None], dict[str, Any]]
    """Both take where the profile was written, and where it was installed."""
    page: Callable[[], str]


def by_default(calibration: Calibration, name: str | None, max_error: float | None) -> BuildOutput:
    from wattprint_modeller.build_profile import build
    from wattprint_modeller.cli.build_output import build_json, print_build
    from wattprint_modeller.diagnostics.review import review
    from wattprint_modeller.ops.build_hooks import add_ops_hint, for_profile

    built = build(for_profile(calibration), name=name, max_error=max_error)
    built = add_ops_hint(built, calibration)
    reviewed = review(calibration, built)

    def data(out: Path, installed: Path | None) -> dict[str, Any]:
        diagnostics = serialization.dump(reviewed.diagnoses, keep_none=True)
        return {**build_json(built, out, installed), "diagnostics": diagnostics}

    def page() -> str:
        from wattprint_modeller.report.page import build_report

        return build_report(calibration, built, reviewed)

    warnings = [str(finding) for finding in reviewed.findings]
    return BuildOutput(built.profile, warnings, partial(print_build, built), data, page)


def by_thesis(calibration: Calibration, name: str | None, remove_outliers: bool) -> BuildOutput:
    from wattprint_modeller.cli.thesis_output import print_thesis, thesis_json
    from wattprint_modeller.methods.thesis import build_thesis

    thesis = build_thesis(calibration, name=name, remove_outliers=remove_outliers)

    def page() -> str:
        from wattprint_modeller.report.thesis import thesis_report

        return thesis_report(calibration, thesis)

    show, data = partial(print_thesis, thesis), partial(thesis_json, thesis)
    return BuildOutput(thesis.profile, thesis.warnings, show, data, page)
