"""The `collector doctor` command, which prints what this machine can measure."""

import textwrap
from collections.abc import Sequence

from wattprint_core import serialization
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import print_json, say
from wattprint_sensors.availability import Availability


def command(as_json: JsonFlag = False) -> None:
    """Say what this machine can measure, why not the rest, and the fix. Changes nothing."""
    from wattprint_collector.doctor import diagnose

    report = diagnose()
    if as_json:
        print_json(serialization.dump(report, keep_none=True))
        return
    machine = report.machine
    say(textwrap.fill(report.verdict, 79), style="bold")
    kind = ", a virtual machine" if machine.virtual else ""
    say(f"\n{machine.cpu_model or machine.name}, {machine.logical_cpus} CPUs{kind}")
    _print_findings("Energy meters", report.meters)
    _print_findings("Hardware counters", report.counters)
    _print_findings("Conditions and workloads", report.others)


def _print_findings(title: str, findings: Sequence[Availability]) -> None:
    say(f"\n{title}", style="bold")
    wrapper = textwrap.TextWrapper(
        79, subsequent_indent=" " * 16, break_long_words=False, break_on_hyphens=False
    )
    for finding in findings:
        line = f"{'yes' if finding.available else 'no':<4}{finding.sensor:<11} {finding.detail}"
        say(wrapper.fill(line), style="green" if finding.available else None)
        if finding.fix:  # never wrapped, so that its commands can be copied
            say(textwrap.indent(f"fix: {finding.fix}", " " * 4), style="cyan")
