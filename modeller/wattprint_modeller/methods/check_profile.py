"""Put a profile of any method through the gate, on a new calibration or its reference figures."""

from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_modeller.methods.knn.gate import check_kernels
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_modeller.validate.gate import Verdict, check, check_domains, sparing_rough
from wattprint_modeller.validate.reference_runs import reference_runs
from wattprint_models.profiles.profile import Profile
from wattprint_models.profiles.summary import total_errors


def check_profile(
    profile: Profile, path: Path, against: Calibration | None, max_error: float | None
) -> list[Verdict]:
    """Return a verdict on each model. Reference figures are first looked for beside `path`."""
    if not total_errors(profile):
        raise InputError(
            f"{profile.name} states no held-out error to check. "
            "Build it with the default method, which measures one."
        )
    runs = against.runs if against else reference_runs(profile, path)
    if profile.is_for_kernels:
        return [check_kernels(profile, runs, (against or profile).machine.name, max_error)]
    verdicts = check(profile, runs, max_error)
    if against:
        return sparing_rough(verdicts)
    return verdicts + check_domains(profile, runs) if max_error is None else verdicts
