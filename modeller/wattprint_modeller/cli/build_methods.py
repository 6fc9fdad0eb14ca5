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
from wattprint_report.terminal import warn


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
    from wattprint_modeller.diagnostics.findings import review
    from wattprint_modeller.ops.build_hooks import add_ops_hint, for_profile

    calibration = _load(bundles)
    built = build(for_profile(calibration), name=name, max_error=max_error)
    built = add_ops_hint(built, calibration)
    reviewed = review(calibration, built)

    def data(out: Path, installed: Path | None) -> dict[str, Any]:
        diagnostics = serialization.dump(reviewed.diagnoses, keep_none=True)
        return {**build_json(built, out, installed), "diagnostics": diagnostics}

    def page() -> str:
        from wattprint_modeller.report.page import build_report

        return build_report(calibration, built, reviewed)

    notices = [finding.notice for finding in reviewed.findings]
    show = partial(print_build, built)
    return BuildOutput(built.profile, calibration.notices, notices, show, data, page)


def by_thesis(bundles: list[Path], name: str | None, remove_outliers: bool) -> BuildOutput:
    from wattprint_modeller.cli.thesis_output import print_thesis, thesis_json
    from wattprint_modeller.methods.thesis import build_thesis

    calibration = _load(bundles)
    thesis = build_thesis(calibration, name=name, remove_outliers=remove_outliers)

    def page() -> str:
        from wattprint_modeller.report.thesis import thesis_report

        return thesis_report(calibration, thesis)

    show, data = partial(print_thesis, thesis), partial(thesis_json, thesis)
    return BuildOutput(thesis.profile, calibration.notices, thesis.notices, show, data, page)


def by_knn(bundles: list[Path], name: str | None, max_error: float | None) -> BuildOutput:
    from wattprint_modeller.cli.knn_output import knn_json, print_knn
    from wattprint_modeller.methods.knn.build_profile import build

    calibrations = [_load([path]) for path in bundles]  # they may be of different GPUs
    built = build(calibrations, name=name, max_error=max_error)
    show, data = partial(print_knn, built), partial(knn_json, built)
    about_bundles = [notice for calibration in calibrations for notice in calibration.notices]
    return BuildOutput(built.profile, about_bundles, built.notices, show, data)


def _load(bundles: list[Path]) -> Calibration:
    calibration = load_bundles(bundles)
    for notice in calibration.notices:
        warn(notice)
    return calibration
