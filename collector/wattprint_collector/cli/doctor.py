"""`collector doctor`."""

import textwrap
from collections.abc import Sequence

from wattprint_core import serialization
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import print_json, say
from wattprint_sensors.availability import Availability

_INDENT = " " * 16


def command(as_json: JsonFlag = False) -> None:
    """Say what this machine can measure, why not the rest, and the fix. Changes nothing."""
    from wattprint_collector.doctor import diagnose

    diagnosis = diagnose()
    if as_json:
        print_json(serialization.dump(diagnosis, keep_none=True))
        return
    machine = diagnosis.machine
    say(textwrap.fill(diagnosis.verdict, 79), style="bold")
    kind = ", a virtual machine" * bool(machine.virtual)
    say(f"\n{machine.cpu_model or machine.name}, {machine.logical_cpus} CPUs{kind}")
    _print_findings("Energy meters", diagnosis.meters)
    _print_findings("Hardware counters", diagnosis.counters)
    _print_findings("Conditions and workloads", diagnosis.others)


def _print_findings(title: str, findings: Sequence[Availability]) -> None:
    say(f"\n{title}", style="bold")
    for finding in findings:
        lead = f"{'yes' if finding.available else 'no':<4}{finding.sensor:<12}"
        say(
            textwrap.fill(
                finding.detail,
                79,
                initial_indent=lead,
                subsequent_indent=_INDENT,
                break_long_words=False,
                break_on_hyphens=False,
            ),
            style="green" if finding.available else None,
        )
        if finding.fix:  # never wrapped, so that its commands can be copied
            say(textwrap.indent(f"fix: {finding.fix}", " " * 4), style="cyan")
