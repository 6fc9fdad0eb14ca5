"""Machine-learning workloads on generated data. A step fits a model and predicts with it."""

import warnings
from importlib import import_module
from typing import Any

import numpy as np

from wattprint_collector.workloads.variant import StepFunction

_FEATURES = 32


def _data(rows: int) -> tuple[Any, Any]:
    """Generate two classes that no plane separates, so that no solver ends early."""
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, _FEATURES))
    score = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3:8].mean(axis=1)
    return x, (score + 0.3 * random.standard_normal(rows) > 0).astype(np.int64)


def scikit_learn(estimator: str, settings: dict[str, Any], rows: int, threads: int) -> StepFunction:
    warnings.simplefilter("ignore")  # iterations are capped on purpose, to fix the work
    module, _, name = estimator.rpartition(".")
    model = getattr(import_module(f"sklearn.{module}"), name)(**settings)
    offered = model.get_params()
    if "random_state" in offered:
        model.set_params(random_state=0)
    if "n_estimators" in offered:  # a forest's threads are its own, not OpenMP's, one for a tree
        model.set_params(n_jobs=threads, n_estimators=max(offered["n_estimators"], threads))
    x, y = _data(rows)
    return lambda: model.fit(x, y).predict(x)


def torch_training(rows: int, threads: int) -> StepFunction:
    """Train a convolutional network on the CPU. `rows` is the batch size."""
    import torch
    from torch import nn

    torch.set_num_threads(threads)
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(3, 32, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(64 * 6 * 6, 256),
        nn.ReLU(),
        nn.Linear(256, 10),
    )
    images, labels = torch.randn(rows, 3, 32, 32), torch.randint(10, (rows,))
    # A slow rate keeps the loss, and so the gradients, from sinking into denormal numbers.
    optimizer = torch.optim.SGD(network.parameters(), lr=1e-4, momentum=0.9)

    def step() -> float:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(network(images), labels)
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step
