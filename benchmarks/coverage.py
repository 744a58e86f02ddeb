"""Coverage of the default credit MLP: `python -m benchmarks.coverage`.

With `--figures DIRECTORY`, draws the pictures of docs/researchers.md instead.
"""

import argparse
import sys
import time
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from vsexplore.api.coverage import compare_coverage, coverage
from vsexplore.data.datasets import credit_default
from vsexplore.models.reference import MLP, Logistic, Tree, fit_reference
from vsexplore.report.figures.coverage import coverage_figure
from vsexplore.report.figures.style import save_figure

ROWS = 200
LEAST_GAIN = 1.5
MOST_SECONDS = 0.1


def measure() -> bool:
    """Prints both figures, and says whether they meet their targets."""
    credit = credit_default()
    model, _ = fit_reference(MLP(), credit)
    wall, cpu = time.perf_counter(), time.process_time()
    table = coverage(model, credit.X, rows=ROWS, device="cpu")
    wall, cpu = (time.perf_counter() - wall) / ROWS, (time.process_time() - cpu) / ROWS

    lower, centred, upper = table[["lower", "centred", "upper"]].median()
    print(f"{ROWS} rows; medians: centred {centred:.3g}, lower {lower:.3g}, upper {upper:.3g}")
    print(f"certified over centred radius: {lower / centred:.2f} (target: {LEAST_GAIN} or more)")
    print(f"seconds a row: {wall:.3f}, CPU {cpu:.3f} (target: {MOST_SECONDS} or less)")
    return lower >= LEAST_GAIN * centred and wall <= MOST_SECONDS


def draw(directory: Path) -> None:
    credit = credit_default()
    recipes = {"logistic": Logistic(), "tree": Tree(), "mlp": MLP()}
    models = {name: fit_reference(recipe, credit)[0] for name, recipe in recipes.items()}
    figure = coverage_figure(compare_coverage(models, credit.X, rows=ROWS))
    save_figure(figure, directory / "coverage_theorem.png")

    points, labels = make_moons(200, noise=0.3, random_state=0)
    moons = pd.DataFrame(points, columns=["x1", "x2"])
    estimators = {
        "logistic": LogisticRegression(),
        "unpruned tree": DecisionTreeClassifier(random_state=0),
        "mlp": MLPClassifier((16,), solver="lbfgs", alpha=0.3, max_iter=2000, random_state=0),
    }
    fitted = {name: estimator.fit(moons, labels) for name, estimator in estimators.items()}
    save_figure(
        coverage_figure(compare_coverage(fitted, moons)), directory / "coverage_anchors.png"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", type=Path, metavar="DIRECTORY")
    if directory := parser.parse_args().figures:
        draw(directory)
    else:
        sys.exit(0 if measure() else 1)
