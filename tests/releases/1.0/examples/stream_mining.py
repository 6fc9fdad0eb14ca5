"""The Hoeffding tree against the Hoeffding adaptive tree, with and without concept drift."""

import gc
from collections import defaultdict
from functools import partial
from statistics import fmean

import study
from river import tree
from river.datasets import synth

import wattprint
from wattprint.sweeps import analysis, wording
from wattprint_report import units
from wattprint_report.charts import Axis, Series, xy_chart


class PythonHoeffdingTree(tree.HoeffdingTreeClassifier):
    """River runs its own class in Rust, but a subclass, like the adaptive tree, in Python."""


STEP = 1000
TREES = {
    "Hoeffding": lambda seed: PythonHoeffdingTree(),
    "adaptive": lambda seed: tree.HoeffdingAdaptiveTreeClassifier(seed=seed),
    "Hoeffding (Rust)": lambda seed: tree.HoeffdingTreeClassifier(),
}
STREAMS = {
    "no-drift": lambda seed: synth.RandomTree(
        seed_tree=1, seed_sample=seed, n_cat_features=0, n_num_features=10
    ),
    "drift": lambda seed: synth.RandomRBFDrift(seed_model=1, seed_sample=seed, change_speed=0.001),
}


def learn(streams, curves, model, repeat):
    """Test, then train, on each instance. Each block of `STEP` instances is a tracked step."""
    learner, stream, scores = TREES[model](repeat), streams[repeat - 1], []
    with wattprint.track(log=False) as run:
        for start in range(0, len(stream), STEP):
            with run.step():
                right = 0
                for x, y in stream[start : start + STEP]:
                    right += learner.predict_one(x) == y
                    learner.learn_one(x, y)
            scores.append(right / STEP)
    curves[model, "energy"].append([step.energy_j for step in run.result.steps])
    curves[model, "accuracy"].append(scores)
    return fmean(scores)


def compare_trees(stream, steps, repeats):
    """The streams are made beforehand, so that no trial pays for its data."""
    streams = [list(STREAMS[stream](seed).take(steps * STEP)) for seed in range(1, repeats + 1)]
    gc.freeze()  # or the collector would walk through them during trials
    curves = defaultdict(list)
    answer = wattprint.sweep(
        partial(learn, streams, curves), {"model": list(TREES)}, metric="accuracy", repeats=repeats
    )
    return answer, curves


def chart(curves, what, label):
    series = []
    for model, colour in zip(TREES, ("blue", "orange", "green"), strict=True):
        means = [fmean(step) for step in zip(*curves[model, what], strict=True)]
        seen = [STEP * (index + 1) for index in range(len(means))]
        series.append(Series(seen, means, model, "line", colour))
    return xy_chart(label, series, Axis("instances seen"), Axis(label))


def section(stream, answer, curves, steps, out):
    plain, adaptive, rust = (
        analysis.find(answer.configurations, {"model": name}) for name in TREES
    )
    rows = [
        [
            each.params["model"],
            f"{each.metric:.2%} ± {each.metric_sd:.2%}",
            f"{units.joules(each.energy_j)} ± {units.joules(each.energy_sd_j, 2)}",
            wording.interval(each),
            units.joules(each.energy_j / steps),
        ]
        for each in (plain, adaptive, rust)
    ]
    gap = analysis.saving(plain, adaptive)
    noise = {True: "larger than the noise", False: "within the noise"}
    labels = {"energy": f"energy a step of {STEP:,} (J)", "accuracy": "accuracy in the step"}
    return [
        f"## {stream.replace('-', ' ').capitalize()}",
        study.table(["tree", "accuracy", "energy a run", "its 90% interval", "a step"], rows),
        f"Both in Python, the adaptive tree takes {adaptive.energy_j / plain.energy_j:.1f} times "
        f"the energy ({noise[gap.energy_j.beyond_noise]}), "
        f"for {-100 * gap.metric_change.value:+.1f} points "
        f"of accuracy ({noise[gap.metric_change.beyond_noise]}). "
        f"Recommended: {answer.recommendation.params['model']}.",
        " ".join(
            study.image(chart(curves, what, label), out / f"{stream}-{what}.svg")
            for what, label in labels.items()
        ),
    ]


if __name__ == "__main__":
    options = study.options(__doc__, "stream_mining")
    steps, repeats = (2, 2) if options.quick else (20, 5)
    parts, answers = [], []
    for stream in STREAMS:
        answer, curves = compare_trees(stream, steps, repeats)
        print(f"{stream}\n{answer}\n")
        parts += section(stream, answer, curves, steps, options.out)
        answers.append(answer)
    study.write(
        options.out / "README.md",
        "# Stream mining with River",
        "Written by `python docs/examples/stream_mining.py`. [The studies](../README.md) gives "
        "the set-up, and what figures of this basis support. "
        f"Means ± standard deviations of {repeats} runs of {steps * STEP:,} instances.",
        *parts,
        "## Basis",
        study.conditions(answers, "river"),
    )
