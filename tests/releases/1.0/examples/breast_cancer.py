"""A neural network on the breast-cancer data: five hyperparameters against energy and accuracy."""

import warnings
from dataclasses import replace

import study
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import wattprint
from wattprint.sweeps import analysis, page, wording

GRID = {
    "epochs": [10, 30, 50],
    "batch_size": [20, 40],
    "learning_rate": [0.001, 0.01, 0.1],
    "activation": ["relu", "tanh", "logistic"],
    "depth": [2, 5],
}
QUICK = GRID | {"epochs": [2, 20], "learning_rate": [0.01], "activation": ["relu"], "depth": [2]}
FOLDS, FRESH_FOLDS, WIDTH = 5, 30, 32


def scaled_folds():
    x, y = load_breast_cancer(return_X_y=True)
    splits = RepeatedStratifiedKFold(
        n_splits=FOLDS, n_repeats=1 + FRESH_FOLDS // FOLDS, random_state=0
    )
    for train, test in splits.split(x, y):
        scaler = StandardScaler().fit(x[train])
        yield scaler.transform(x[train]), y[train], scaler.transform(x[test]), y[test]


DATA = list(scaled_folds())


def train(epochs, batch_size, learning_rate, activation, depth, repeat):
    """Each repeat is another fold and another seed."""
    x_train, y_train, x_test, y_test = DATA[repeat - 1]
    model = MLPClassifier(
        (WIDTH,) * depth,
        activation=activation,
        batch_size=batch_size,
        learning_rate_init=learning_rate,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=repeat,
    )
    return model.fit(x_train, y_train).score(x_test, y_test)


def confirm(answer, repeats):
    """The grid's winners were partly lucky, so the two meet again on new splits and seeds."""
    pair = {"recommended": answer.recommendation.params, "most-accurate": answer.best.params}
    again = wattprint.sweep(
        lambda network, repeat: train(**network, repeat=FOLDS + repeat),
        {"network": pair},
        metric="accuracy",
        repeats=repeats,
    )
    chosen, best = (analysis.find(again.configurations, {"network": name}) for name in pair)
    saving = analysis.saving(chosen, best)
    return replace(again, recommendation=chosen, saving=saving, compared_with="best")


def write_results(answer, confirmed, out):
    effects = [
        " ".join(
            study.image(chart, out / f"{name}-{what}.svg")
            for what, chart in zip(
                ("energy", "accuracy"), page.effect_charts(answer, name), strict=True
            )
        )
        for name in answer.effects
    ]
    fronts = enumerate(page.front_charts(answer), 1)
    study.write(
        out / "README.md",
        "# A neural network on the breast-cancer data",
        "Written by `python docs/examples/breast_cancer.py`. [The studies](../README.md) gives "
        "the set-up, and what figures of this basis support.",
        study.block(wording.summary(answer)),
        f"The same two networks again, on {confirmed.recommendation.runs} new splits and seeds:",
        study.block(wording.summary(confirmed)),
        "## The Pareto front",
        " ".join(study.image(chart, out / f"front-{number}.svg") for number, chart in fronts),
        f"The pick is the cheapest within {wording.tolerance(answer)}.",
        study.table(*wording.table(answer, answer.front)),
        "## Each parameter's effect",
        *(f"### {name}\n\n{pair}" for name, pair in zip(answer.effects, effects, strict=True)),
        "## Basis",
        study.conditions([answer, confirmed], "scikit-learn"),
    )


if __name__ == "__main__":
    options = study.options(__doc__, "breast_cancer")
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        train(2, 20, 0.01, "relu", 1, repeat=1)  # so that no trial pays for the first call
        answer = wattprint.sweep(
            train,
            QUICK if options.quick else GRID,
            metric="accuracy",
            repeats=2 if options.quick else FOLDS,
        )
        confirmed = confirm(answer, 2 if options.quick else FRESH_FOLDS)
    print(answer, confirmed, sep="\n\n")
    write_results(answer, confirmed, options.out)
