"""A server's wall power by load, from the SPECpower results of servers like it."""

from wattprint_core.machine import Machine
from wattprint_core.notice import Notice
from wattprint_models.catalogue.generations import ARM
from wattprint_models.catalogue.servers import Server
from wattprint_models.catalogue.tables import Era, Watts, situation
from wattprint_models.prior.time_profile import Prior, time_profile
from wattprint_models.profiles.linear import LinearModel

WAKING_LOAD = 0.1
# Assumed, since SPECpower's results here hold no such server.
NEWER_WIDENING = 1.2
UNKNOWN_WIDENING = 1.5


def server_prior(machine: Machine, server: Server, era: Era) -> Prior:
    """Build the prior of a server, from the figures of its era."""
    known = era.accuracy[situation(rated=server.rated, size_known=True)]
    actual = era.accuracy[situation(rated=server.rated, size_known=server.size_known)]
    widening, untested = _untested(server, era)
    error, factor = actual.held_out_error, known.interval_factor * widening
    profile = time_profile(
        machine,
        "system",
        LinearModel(error, factor, error, server_coefficients(server, era)),
        covers="the whole server at the wall, without accelerators",
        credit="Fitted to SPECpower_ssj2008 results published by SPEC, as compiled by "
        "Green Coding Solutions, and to CodeCarbon's table of TDPs (both MIT).",
    )
    # How much wider the interval was on SPECpower's servers when their size was guessed.
    host_widening = actual.interval_factor / known.interval_factor
    notices = (*_assumed_rating(machine, server), *untested)
    return Prior(profile, server.logical_cpus, host_widening, not untested, notices)


def server_coefficients(server: Server, era: Era) -> dict[str, float]:
    """Return watts for `wall_s`, and joules a CPU second for the terms that follow the load."""
    memory_gib = min(
        server.memory_gib or era.usual_gib_per_socket * server.sockets,
        era.most_gib_per_socket * server.sockets,
    )

    def power_w(part: Watts) -> float:
        tdp_w = server.sockets * server.tdp_w
        return part.per_server + part.per_tdp_w * tdp_w + part.per_gib * memory_gib

    cpus, waking_cpus = server.logical_cpus, server.logical_cpus * WAKING_LOAD
    return {
        "wall_s": power_w(era.idle),
        f"min(cpu_s, {waking_cpus:g}*wall_s)": power_w(era.waking) / waking_cpus,
        f"min(cpu_s, {cpus:g}*wall_s)": power_w(era.working) / cpus,
    }


def _assumed_rating(machine: Machine, server: Server) -> tuple[Notice, ...]:
    if server.rated:
        return ()
    generation = server.generation
    reason = f"its generation, {generation.name}" if server.generation_known else "recent servers"
    text = (
        f"No TDP is listed for {machine.cpu_model or 'this CPU'!r}. {server.tdp_w:.0f} W a "
        f"socket is assumed, after the {generation.typical_part}, a typical part of {reason}."
    )
    return (Notice("tdp_assumed", text),)


def _untested(server: Server, era: Era) -> tuple[float, tuple[Notice, ...]]:
    """Return how much to widen the interval of a server unlike any measured, and why."""
    generation = server.generation
    if not server.generation_known:
        widening, what = UNKNOWN_WIDENING, "this CPU's generation is unknown"
    elif generation.vendor == ARM:
        widening, what = UNKNOWN_WIDENING, "it was fitted to no Arm server"
    elif generation.year > era.last_year:
        widening, what = NEWER_WIDENING, f"it was fitted to CPUs older than {generation.name}"
    else:
        return 1.0, ()
    text = f"The prior's error here is not measured, since {what}."
    return widening, (Notice("error_not_measured", text),)
