"""How a whole run's time and memory grow: `python -m benchmarks.scale`.

The table is Give Me Some Credit, cut down or repeated with a little noise. Each run has a fresh
process, and covers training the model, the default study and the report.
"""

import tempfile
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import vsexplore as vs
from benchmarks.harness import Clock, Figures, gmsc, measure
from vsexplore.data.datasets import Dataset
from vsexplore.models.reference import MLP, Logistic, Reference, fit_reference

ROWS = 120_269
RUNS: list[tuple[Reference, int, int, int]] = [
    (MLP(), ROWS // 10, 10, 400),
    (MLP(), ROWS, 10, 400),
    (MLP(), ROWS * 10, 10, 400),
    (Logistic(), ROWS, 10, 0),
    (Logistic(), ROWS * 10, 10, 0),
    (MLP(), ROWS, 20, 400),
    (MLP(), ROWS, 40, 400),
    (MLP(), ROWS, 10, 100),
    (MLP(), ROWS, 10, 1600),
]


def resized(n_rows: int, n_features: int) -> Dataset:
    """Further rows and columns are noisy copies of the first."""
    dataset, rng = gmsc(), np.random.default_rng(0)
    rows = np.resize(rng.permutation(ROWS), n_rows)
    values = np.tile(dataset.X.to_numpy(dtype=float)[rows], n_features // 10)
    noise = 0.01 * values.std(axis=0) * rng.standard_normal(values.shape)
    noise[:ROWS, :10] = 0
    X = pd.DataFrame(values + noise).add_prefix("x")
    assert dataset.outcome is not None
    return replace(dataset, X=X, outcome=dataset.outcome.iloc[rows], groups=None)


def run(recipe: Reference, n_rows: int, n_features: int, n_models: int, clock: Clock) -> Figures:
    dataset = resized(n_rows, n_features)
    # Copied columns stretch every distance, so the radius stretches with them.
    radius = np.array([0.1, 0.2, 0.3]) * np.sqrt(n_features / 10)
    with clock, tempfile.TemporaryDirectory() as directory:
        model = fit_reference(recipe, dataset)[0]
        sampler = vs.Retrain(n_models) if n_models else None
        result = vs.explore(model, dataset.X, radius.tolist(), sampler=sampler)
        result.save(directory)
    return {"pairs": result.summary["data"]["n_pairs"]}


def main() -> None:
    print("| model | rows | features | networks | pairs | seconds | peak GB |")
    for recipe, n_rows, n_features, n_models in RUNS:
        found = measure(partial(run, recipe, n_rows, n_features, n_models))
        print(
            f"| {type(recipe).__name__} | {n_rows:,} | {n_features} | {n_models or ''} | "
            f"{found['pairs']:,.0f} | {found['seconds']:.0f} | {found['peak_mb'] / 1000:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
