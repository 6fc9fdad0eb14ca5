"""The gate's stopping rule, by simulation, and its verdict in each format."""

import json
import math
import random
import shlex
import subprocess
import sys
from collections import Counter

import pytest
from markdown_it import MarkdownIt

from tests.support import needs
from tests.support.commands import cli, executable
from tests.support.logged import logged, result
from wattprint.comparison import difference
from wattprint.gate import Gate
from wattprint_report import markdown

NOISES = {
    "normal": lambda rng: rng.gauss(0, 0.1),
    "heavy tails": lambda rng: 0.05 * rng.gauss(0, 1) / math.sqrt(rng.expovariate(1)),  # t, 2 d.f.
    "stalls": lambda rng: rng.gauss(0, 0.03) + (rng.uniform(0.3, 1.5) if rng.random() < 0.1 else 0),
}


def simulated(rng, noise, ratio, gate):
    """A run takes as many seconds as joules, so the time limit depends on the runs too."""
    a, b, elapsed_s = [], [], 0
    while not gate.is_done(a, b, elapsed_s):
        a.append(math.exp(noise(rng)))
        b.append(ratio * math.exp(noise(rng)))
        elapsed_s += a[-1] + b[-1]
    return gate.verdict(difference(a, b, gate.confidence(len(a))))


def verdicts(noise, ratio, trials, first_look=10):
    rng, gate = random.Random(1), Gate(0.1, first_look, max_time_s=400)
    return Counter(simulated(rng, NOISES[noise], ratio, gate) for _ in range(trials))


@pytest.mark.heavy
@pytest.mark.parametrize("first_look", [2, 10])
@pytest.mark.parametrize("noise", NOISES)
def test_a_change_of_exactly_the_limit_is_seldom_called_either_way(noise, first_look):
    found = verdicts(noise, 1.1, 2000, first_look)
    assert found["above"] <= 0.03 * 2000
    assert found["above"] + found["below"] <= 0.055 * 2000


def test_looking_again_and_again_at_a_plain_interval_would_not_keep_the_rate():
    class EveryPair(Gate):
        def confidence(self, pairs):
            return 0.95

        def _looks(self):
            return iter(range(self.first_look, 1000))

    def failures(kind):
        rng, gate = random.Random(2), kind(0.1, 2, max_time_s=40)
        return sum(simulated(rng, NOISES["normal"], 1.1, gate) == "above" for _ in range(200))

    assert failures(Gate) <= 0.05 * 200 < failures(EveryPair)


@pytest.mark.parametrize("noise", NOISES)
def test_no_change_passes_and_a_quarter_more_fails(noise):
    assert verdicts(noise, 1, 100)["above"] == 0
    assert verdicts(noise, 1.25, 100)["above"] >= (75 if noise == "stalls" else 90)


def test_the_looks_together_spend_no_more_than_the_error_allowed():
    gate = Gate(0.1, 10, 600)
    levels = {gate.confidence(pairs) for pairs in range(2, 5000)}
    assert 0.045 < sum(1 - level for level in levels) < 0.05


@pytest.fixture
def scripted(monkeypatch):
    """Makes `true` use 100 J, and `true J...` each of those figures in turn."""
    counts = Counter()

    def run_command(argv, options, **_):
        figures = argv[1:] or ["100"]
        counts[options.label] += 1
        joules = float(figures[counts[options.label] % len(figures)])
        return result(options.label, joules, basis="measured")

    monkeypatch.setattr("wattprint.tracking.run_pairs.run_command", run_command)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    return lambda b, *flags: cli("estimate", "compare", "--no-log", "true", b, *flags)


@pytest.mark.parametrize(
    ("b", "limit", "status", "verdict"),
    [
        ("true 124 126", "10%", 1, "above"),
        ("true 108 109", "10", 0, "below"),
        ("true 108 109", "7,5%", 1, "above"),
        ("true 50 51", "0", 0, "below"),
        ("true", "0", 0, "below"),
    ],
)
def test_only_an_interval_above_the_limit_fails(scripted, b, limit, status, verdict):
    outcome = scripted(b, "--fail-above", limit, "--json")
    data = json.loads(outcome.out)
    assert (outcome.status, data["gate"]["verdict"], data["pairs"]) == (status, verdict, 10)
    assert (data["energy_j"]["low"] > data["gate"]["limit"]) == (verdict == "above")
    assert "10 min" in outcome.err


def test_more_pairs_run_until_the_verdict_is_clear(scripted):
    outcome = scripted("true 105 135", "--fail-above=10", "--runs=4", "--format=json")
    assert (outcome.status, json.loads(outcome.out)["pairs"] > 10) == (1, True)


def test_an_undecided_gate_stops_at_its_time_and_does_not_fail(scripted):
    outcome = scripted("true 100 121", "--fail-above=10", "--max-time=50ms")
    assert outcome.status == 0
    assert outcome.out.startswith("Undecided, which does not fail")
    assert "of the 50.0 ms allowed" in outcome.out


def test_without_a_limit_nothing_fails(scripted):
    data = scripted("true 388 389", "--json").json()
    assert (data["gate"], data["against"], data["energy_j"]["verdict"]) == (None, None, "more")


def test_the_table_gives_the_verdict_first_and_explains_its_terms(scripted):
    lines = scripted("true 124 126", "--fail-above=7.5").out.splitlines()
    assert lines[0] == "Failed: the change in energy is above the limit of +7.5%."
    assert {"measured: read from a meter", "covers: package (CPU)"} <= set(lines)


def test_markdown_is_added_to_the_step_summary(scripted, tmp_path, monkeypatch):
    summary = tmp_path / "summary.md"
    summary.write_text("earlier")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    scripted("true 124 126")
    assert summary.read_text() == "earlier"
    outcome = scripted("true 124 126", "--fail-above=10", "--format=markdown")
    assert (outcome.status, summary.read_text()) == (1, f"earlier\n{outcome.out}\n")
    page = MarkdownIt().enable("table").render(outcome.out)
    assert "<h3>Failed: the change in energy is above the limit of +10%.</h3>" in page
    assert "<td>energy</td>\n<td>100 J</td>\n<td>125 J</td>\n<td>+25%</td>" in page


def test_a_summary_that_cannot_be_written_leaves_the_status(scripted, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path))
    outcome = scripted("true 124 126", "--fail-above=10", "--format=markdown")
    assert outcome.status == 1
    assert "GITHUB_STEP_SUMMARY" in outcome.err


def test_a_users_text_stays_text_in_markdown():
    text = "```\n# a | <b>b</b> [c](d) ![e](f) *g* _h_ ~~i~~ `j` &amp; \\"
    parser = MarkdownIt().enable(["table", "strikethrough"])
    (block,) = parser.parse(markdown.code_block(text))
    assert block.content == f"{text}\n"
    cells = [t for t in parser.parse(markdown.table(["x"], [[text]])) if t.type == "inline"]
    assert [(t.type, t.content) for t in cells[1].children] == [("text", text.replace("\n", " "))]


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
def test_real_commands_are_tagged_and_stay_text_in_markdown(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    b = shlex.join(["true", "\n```\n<img src=x>"])
    flags = ("--runs=2", "--warmup=0", "--format=markdown", "--tag=pr=7")
    assert "<img" not in MarkdownIt().render(cli("estimate", "compare", *flags, "true", b).out)
    assert [line["tags"] for line in logged()] == [{"pr": "7"}] * 4


@pytest.mark.heavy
def test_a_reader_that_leaves_early_does_not_open_the_gate():
    line = [executable("estimate"), "compare", "--runs=4", "--fail-above=10", "true", "sleep 0.3"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as gate:
        gate.stdout.close()
    assert gate.returncode == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--fail-above=-1", "--fail-above"),
        ("--fail-above=1,500", "--fail-above"),
        ("--fail-above=lots", "--fail-above"),
        ("--fail-above=5 --max-time=soon", "--max-time"),
        ("--max-time=1min", "Add --fail-above"),
        ("--format=html", "table, markdown, json"),
        ("--format=markdown --json", "disagree"),
        ("--tag=team", "--tag takes KEY=VALUE"),
        ("third", "3 arguments"),
    ],
)
def test_bad_options(scripted, flags, message):
    outcome = scripted("true", *flags.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.heavy
def test_the_workflow_passes_actionlint():
    line = [needs.program("actionlint"), needs.ROOT / "docs/examples/energy-gate.yml"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
