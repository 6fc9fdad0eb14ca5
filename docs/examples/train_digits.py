"""Train a small network on scikit-learn's digits, with the energy of each stage and a forecast."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import wattprint

STAGES, EPOCHS_PER_STAGE = 6, 10

pixels, digits = load_digits(return_X_y=True)
x_train, x_test, y_train, y_test = train_test_split(pixels / 16, digits, random_state=0)
model = MLPClassifier((256, 128), random_state=0)

with wattprint.track("digits") as run:
    for stage in range(1, STAGES + 1):
        with run.step(f"stage {stage}"):
            for _ in range(EPOCHS_PER_STAGE):
                model.partial_fit(x_train, y_train, classes=range(10))
        if stage == 3:
            print(f"forecast after 3 of {STAGES} stages: {run.forecast(STAGES).energy_j:.1f} J")

for step in run.result.steps:
    print(f"{step.name}: {step.energy_j:.1f} J")
print(f"accuracy {model.score(x_test, y_test):.1%} for {run.result.energy_j:.1f} J of training")
