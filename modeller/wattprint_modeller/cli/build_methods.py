"""Run each method of `modeller build`, and pair its profile with what it prints and writes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from wattprint_core import serialization
from wattprint_core.notice import Notice
from wattprint_modeller.prepare.load_bundles import Calibration, load_bundles
from wattprint_models.profiles.profile import Profile


@dataclass(frozen=True)
class BuildOutput:
    """A built profile, and the functions that present it as text, as JSON and as a page."""

    profile: Profile
    bundle_notices: Sequence[Notice]
    notices: Sequence[Notice]
    show: Callable[[Path, Path | None], None]
    data: Callable[[Path, Path | None], dict[str, Any]]
    """Like `show`, it takes where the profile was written and where it was installed."""
    page: Callable[[], str] | None = None


def by_default(bundles: list[Path], name: str | None, max_error: float | None) -> BuildOutput:
    from wattprint_modeller.build_profile import build
    from wattprint_modeller.cli.build_output import build_json, print_build
    from wattprint_modeller.diagnostics.review import review
    from wattprint_modeller.ops.build_hooks import add_ops_hint, for_profile

    calibration = load_bundles(bundles)
    built = build(for_profile(calibration), name=name, max_error=max_error)
    built = add_ops_hint(built, calibration)
    reviewed = review(calibration, built)

    def data(out: Path, installed: Path | None) -> dict[str, Any]:
        diagnostics = serialization.dump(reviewed.diagnoses, keep_none=True)
        return {**build_json(built, out, installed), "diagnostics": diagnostics}

    def page() -> str:
        from wattprint_modeller.report.page import build_report

        return build_report(calibration, built, reviewed)

    notices = [Notice(finding.check, str(finding)) for finding in reviewed.findings]
    show = partial(print_build, built)
    return BuildOutput(built.profile, _notices(calibration), notices, show, data, page)


def by_thesis(bundles: list[Path], name: str | None, remove_outliers: bool) -> BuildOutput:
    from wattprint_modeller.cli.thesis_output import print_thesis, thesis_json
    from wattprint_modeller.methods.thesis import build_thesis

    calibration = load_bundles(bundles)
    thesis = build_thesis(calibration, name=name, remove_outliers=remove_outliers)

    def page() -> str:
        from wattprint_modeller.report.thesis import thesis_report

        return thesis_report(calibration, thesis)

    show, data = partial(print_thesis, thesis), partial(thesis_json, thesis)
    return BuildOutput(thesis.profile, _notices(calibration), thesis.notices, show, data, page)


def by_knn(bundles: list[Path], name: str | None, max_error: float | None) -> BuildOutput:
    from wattprint_modeller.cli.knn_output import knn_json, print_knn
    from wattprint_modeller.methods.knn.build_profile import build

    calibrations = [load_bundles([path]) for path in bundles]  # they may be of different GPUs
    built = build(calibrations, name=name, max_error=max_error)
    show, data = partial(print_knn, built), partial(knn_json, built)
    return BuildOutput(built.profile, _notices(*calibrations), built.notices, show, data)


def _notices(*calibrations: Calibration) -> list[Notice]:
    return [Notice("meter_may_be_simulated", text) for c in calibrations for text in c.warnings]
