"""What runs rest on, in words: their hardware, their model or meter, their boundary and grid."""

from collections import defaultdict

from wattprint.runlog.provenance import GridSource, Provenance
from wattprint.text import terms
from wattprint.text.carbon import scope_words
from wattprint_carbon.intensity.annual import CUSTOM
from wattprint_carbon.places.lookup import WORLD

_PRIOR, _CALIBRATED, _BEYOND = "the prior", "profile {}", "profile {}, beyond its calibration"
_GRID_METHODS = {
    "annual": "annual average",
    "mix": "from the energy mix",
    "series": "at the time of each run",
    "live": "at the time of each run",
}


def hardware(source: Provenance) -> str:
    """Name the hardware as it was described, or else by the machine's CPU."""
    if source.hardware:
        return " ".join(source.hardware.split())
    machine = source.machine
    name = " ".join((machine.cpu_model or machine.name).split())
    if machine.instance_type:
        name = f"{machine.instance_type} ({name})"
    return f"{name} with GPU" if "gpu" in source.boundary else name


def profile_used(source: Provenance) -> str | None:
    """Return the profile that gave any of the energy. Runs name one even if a meter gave it all."""
    return source.profile if {_CALIBRATED, _BEYOND} & _models(source).keys() else None


def uses_prior(source: Provenance) -> bool:
    return _PRIOR in _models(source)


def is_beyond_calibration(source: Provenance) -> bool:
    return _BEYOND in _models(source)


def model(source: Provenance) -> str:
    """Name the meter or model, and its domains if the others had another."""
    named = {words.format(source.profile): names for words, names in _models(source).items()}
    if len(named) == 1:
        return next(iter(named))
    return "; ".join(f"{' + '.join(names)}: {words}" for words, names in named.items())


def _models(source: Provenance) -> dict[str, list[str]]:
    """Return the domains of the boundary under the words for what gave their figures."""
    domains = defaultdict(list)
    for domain, basis in zip(source.boundary, source.bases, strict=True):
        domains[_model(source, domain, basis)].append(domain)
    return domains


def _model(source: Provenance, domain: str, basis: str) -> str:
    has_profile = source.profile not in (None, "prior")
    if source.origin == terms.CODECARBON:
        return "CodeCarbon's own figure"
    if basis == "measured":
        return "a meter that Slurm read" if source.origin == "slurm" else "a meter"
    if basis == "calibrated":
        return _CALIBRATED if has_profile else "a calibrated profile"
    # A GPU that no meter read has the prior's figure, whatever profile its host has.
    return _BEYOND if has_profile and domain != "gpu" else _PRIOR


def boundary(source: Provenance) -> str:
    """Say what the energy covers, in the words of its meter or profile where they have any."""
    pairs = zip(source.boundary, source.covers, strict=True)
    return " + ".join(
        f"{domain} ({covers})" if covers else terms.domain_text(domain) for domain, covers in pairs
    )


def place(grid: GridSource) -> str:
    if grid.region in (WORLD, CUSTOM):
        return "world average" if grid.region == WORLD else "no place stated"
    return f"{grid.name} ({grid.region})" if grid.name not in (None, grid.region) else grid.region


def grid_facts(grid: GridSource, given: str = "as given") -> str:
    """Return a text like "life-cycle, annual average, Ember 2025"."""
    facts = [scope_words(grid.scope, grid.marginal)]
    if grid.method == "given":
        return f"{facts[0]}, {given}"
    if grid.year or grid.method != "annual":  # CodeCarbon does not say how it found its figure.
        facts.append(_GRID_METHODS[grid.method])
    return ", ".join([*facts, f"{grid.source} {grid.year or ''}".strip()])


def assumption(source: Provenance, part: str) -> str | None:
    """Return what was assumed for the `overhead` or the `embodied` carbon, if that is included."""
    return dict(source.assumptions).get(part)
