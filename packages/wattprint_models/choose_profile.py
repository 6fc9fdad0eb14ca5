"""Choose what describes a machine: a forced profile, one of its CPU, or the prior."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wattprint_core.estimate import Basis
from wattprint_core.machine import Machine
from wattprint_core.notice import Notice
from wattprint_core.plausibility import MAX_LOGICAL_CPUS
from wattprint_models.catalogue.cpu_names import model_key, names_a_model
from wattprint_models.catalogue.servers import describe_server
from wattprint_models.catalogue.tables import rated_tdp_w, server_tables
from wattprint_models.prior.desktop import desktop_prior, is_desktop
from wattprint_models.prior.server import server_prior
from wattprint_models.prior.time_profile import Prior
from wattprint_models.profiles.matching import MatchLevel, best_match, match_level, time_error
from wattprint_models.profiles.profile import Profile
from wattprint_models.profiles.resize import resized

# Assumed: no profile has been checked on a machine other than its own.
RESIZED_WIDENING = 1.3
GUESSED_HOST_WIDENING = 1.5
GENERATION_WIDENING = 1.5
FOREIGN_WIDENING = 3.0


@dataclass(frozen=True)
class ProfileMatch:
    profile: Profile
    """It describes a whole host of `host_cpus`."""
    basis: Basis
    is_prior: bool
    tdp_w: float | None
    """The rating of one socket, if this very model is listed."""
    host_cpus: int
    host_cpus_guessed: bool
    interval_widening: float
    """Multiplies the interval factors of `profile`."""
    error_measured: bool
    """False if the `held_out_error` of `profile` was not measured on a machine like this."""
    notices: tuple[Notice, ...]
    counted: "ProfileMatch | None" = None
    """A profile that is better than this prior, but cannot do without counters."""

    @property
    def matched(self) -> Profile | None:
        """The forced or matching profile, whether or not it needs counters."""
        best = self.counted or self
        return None if best.is_prior else best.profile


def choose_profile(
    machine: Machine, *, profile: Profile | None = None, host_cpus: int | None = None
) -> ProfileMatch:
    """Always gives an answer. Its warnings say what was assumed."""
    known_cpus, notices = _known_host_cpus(machine, host_cpus)
    matched = profile
    if matched is None:
        matched, unreadable = best_match(machine)
        notices += unreadable
    if matched is None:
        return _with_prior(machine, known_cpus, notices)
    calibrated = _with_profile(machine, matched, known_cpus, notices)
    if time_error(matched) is not None:
        return calibrated
    notices.append(
        Notice(
            "profile_needs_counters",
            f"Profile {matched.name} needs counters. Without them, the prior is used.",
        )
    )
    return replace(_with_prior(machine, known_cpus, notices), counted=calibrated)


def machine_named(cpu_model: str) -> Machine:
    """A machine of which only the CPU's name is known."""
    name = " ".join(cpu_model.split())
    return Machine(name=name, cpu_model=name)


def _known_host_cpus(machine: Machine, given: int | None) -> tuple[int | None, list[Notice]]:
    """The host's logical CPUs if they need no guess, and why `given` was not used."""
    seen = machine.logical_cpus
    own = None if machine.virtual else seen
    if given is None or given == own:
        return own, []
    if machine.virtual is False and own:
        return own, [
            Notice(
                "host_cpus_ignored",
                f"--host-cpus {given} is not used: this is no guest, and it has {own} CPUs.",
            )
        ]
    if not (seen or 1) <= given <= MAX_LOGICAL_CPUS:
        return own, [
            Notice(
                "host_cpus_ignored",
                f"--host-cpus {given} is not used: it must lie between this machine's own "
                f"{seen or 1} and {MAX_LOGICAL_CPUS}.",
            )
        ]
    return given, []


def _tdp_w(machine: Machine) -> float | None:
    name = machine.cpu_model or ""
    return rated_tdp_w(model_key(name)) if names_a_model(name) else None


def _prior(machine: Machine, known_cpus: int | None) -> Prior:
    tdp_w = _tdp_w(machine)
    if is_desktop(machine, rated=tdp_w is not None):
        return desktop_prior(machine, known_cpus, tdp_w)
    tables = server_tables()
    server = describe_server(machine, known_cpus, tdp_w, tables.threads)
    return server_prior(machine, server, tables.era(server.generation.year))


def _with_prior(
    machine: Machine, known_cpus: int | None, notices: Sequence[Notice]
) -> ProfileMatch:
    prior = _prior(machine, known_cpus)
    guess = [] if known_cpus else [_guess_notice(prior.host_cpus)]
    return ProfileMatch(
        profile=prior.profile,
        basis="prior",
        is_prior=True,
        tdp_w=_tdp_w(machine),
        host_cpus=prior.host_cpus,
        host_cpus_guessed=known_cpus is None,
        interval_widening=prior.host_widening,
        error_measured=prior.error_measured,
        notices=(*notices, *prior.notices, *guess),
    )


def _with_profile(
    machine: Machine, profile: Profile, known_cpus: int | None, earlier: Sequence[Notice]
) -> ProfileMatch:
    related = match_level(profile.machine, machine)
    widening, notices = _doubt_about_cpu(profile, machine, related)
    host_cpus, guessed = known_cpus, False
    if host_cpus is None and (calibrated_cpus := profile.machine.logical_cpus):
        host_cpus = calibrated_cpus * math.ceil((machine.logical_cpus or 1) / calibrated_cpus)
    if host_cpus is None:
        host_cpus, guessed = _prior(machine, None).host_cpus, True
        widening *= GUESSED_HOST_WIDENING
        notices.append(_guess_notice(host_cpus))
    if related:
        profile, differences = _fit_to_host(profile, machine, host_cpus)
        widening *= RESIZED_WIDENING if differences else 1
        notices += differences
    basis: Basis = "calibrated" if related is MatchLevel.MODEL else "prior"
    return ProfileMatch(
        profile=profile,
        basis=basis,
        is_prior=False,
        tdp_w=_tdp_w(machine),
        host_cpus=host_cpus,
        host_cpus_guessed=guessed,
        interval_widening=widening,
        error_measured=related is MatchLevel.MODEL,
        notices=(*earlier, *notices),
    )


def _guess_notice(host_cpus: int) -> Notice:
    return Notice(
        "host_size_guessed",
        f"The host's size cannot be seen from here. {host_cpus} logical CPUs are assumed, "
        "so the interval is wider. Give the real number with --host-cpus.",
    )


def _doubt_about_cpu(
    profile: Profile, machine: Machine, related: MatchLevel
) -> tuple[float, list[Notice]]:
    if related is MatchLevel.MODEL:
        return 1.0, []
    theirs, ours = profile.machine.cpu_model, machine.cpu_model or "unknown"
    origin = f"Profile {profile.name} " + (f"is of {theirs!r}" if theirs else "names no CPU")
    if related is MatchLevel.GENERATION:
        return GENERATION_WIDENING, [
            Notice(
                "profile_of_similar_cpu",
                f"{origin}. This CPU, {ours!r}, has the same family and model numbers but may be "
                "another part, so the figure does not count as calibrated and the interval is "
                "wider.",
            )
        ]
    return FOREIGN_WIDENING, [
        Notice(
            "profile_of_other_cpu",
            f"{origin}, and this CPU is {ours!r}, so the figure does not count as calibrated and "
            "the interval is wider. `collector calibrate` on a machine of this type makes one "
            "that fits.",
        )
    ]


def _fit_to_host(
    profile: Profile, machine: Machine, host_cpus: int
) -> tuple[Profile, list[Notice]]:
    """Resize a profile of this CPU to the host, and say how the two differ."""
    calibrated = profile.machine
    own = not machine.virtual and host_cpus == machine.logical_cpus
    if own and machine.sockets and calibrated.sockets and machine.sockets != calibrated.sockets:
        ours, theirs, unit = machine.sockets, calibrated.sockets, "sockets"
    elif calibrated.logical_cpus in (None, host_cpus):
        return profile, []
    elif own and machine.sockets and machine.sockets == calibrated.sockets:
        return profile, [
            Notice(
                "profile_threads_differ",
                f"Profile {profile.name} was calibrated with {calibrated.logical_cpus} logical "
                f"CPUs, and this machine has {host_cpus} (is SMT set otherwise?), so the interval "
                "is wider.",
            )
        ]
    else:
        ours, theirs, unit = host_cpus, calibrated.logical_cpus or host_cpus, "logical CPUs"
    return resized(profile, ours / theirs), [
        Notice(
            "profile_resized",
            f"Profile {profile.name} was calibrated with {theirs} {unit}, and this host has "
            f"{ours}. It is scaled to match, and the interval is wider.",
        )
    ]
