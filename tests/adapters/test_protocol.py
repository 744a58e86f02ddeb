"""A library is one file, and that file need not be ours."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vsexplore as vs
from vsexplore.adapters.base import Adapter, ModelFacts, Vocabulary
from vsexplore.adapters.base.protocol import ADAPTERS
from vsexplore.adapters.files import load_estimator

PACKAGE = Path(vs.__file__).parent


class Acme:
    """A library's model, with none of the usual method names. It reads by position."""

    def __init__(self, spec):
        self.spec = spec

    def assess(self, rows):
        income, branch = rows.T
        return income.astype(float) + [self.spec["branches"][name] for name in branch]


@pytest.fixture
def acme_adapter():
    class AcmeAdapter(Adapter):
        library, endings = "acme", (".acme",)

        @classmethod
        def owns(cls, model):
            return isinstance(model, Acme)

        @classmethod
        def load(cls, path, options):
            return Acme(json.loads(path.read_text()))

        def inspect(self):
            columns = self.model.spec["columns"]
            return ModelFacts(name="Acme", columns=columns, output="logit", form="linear")

        def categories(self, rows):
            return {1: Vocabulary(tuple(self.model.spec["branches"]))}

        def run(self, data, method):
            return self.model.assess(data.to_numpy())

    yield
    ADAPTERS.remove(AcmeAdapter)


def test_an_adapter_from_outside_the_package(acme_adapter, tmp_path):
    spec = {"columns": ["income", "branch"], "branches": {"01": 0.0, "02": 0.7}}
    (tmp_path / "model.acme").write_text(json.dumps(spec))
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"branch": rng.choice([1, 2], 300), "income": rng.normal(size=300)})
    model = vs.wrap(load_estimator(tmp_path / "model.acme"), 1)
    result = vs.audit(model, table.assign(unused=1.0), table[:10], kappa=1, gaming=False)
    expected = table["income"] + 0.7 * (table["branch"] == 2) >= 0
    accepted = result.judged["decision"] == "accepted"
    assert len(accepted) == 10 and accepted.equals(expected[accepted.index])
    assert result.summary["model"]["assumed_class"] == "linear models"
    assert "2 categories" in result.summary["data"]["features"]["branch"]


def _code_of(path):
    """Without comments and docstrings."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)


def test_each_library_is_known_in_one_file():
    marks = {
        "lightgbm": "lightgbm|lgbm",
        "xgboost": "xgb",
        "catboost": "catboost",
        "ebm": r"\binterpret\b|term_features_",
        "optbinning": "optbinning|binning_process_",
        "onnx": "onnx",
        "statsmodels": "statsmodels",
        "scikit_learn": r"named_steps|transformers_|estimators_|\bcoefs_|calibrated_classifiers_",
        "pytorch": r"torch\.jit|TorchFunctionMode|safetensors",
    }
    code = {path.relative_to(PACKAGE).as_posix(): _code_of(path) for path in PACKAGE.rglob("*.py")}
    for library, mark in marks.items():
        files = {name for name, text in code.items() if re.search(mark, text, re.IGNORECASE)}
        # A torch module is also a class of models, whose layers are traced there.
        files -= {"models/tracing.py"} if library == "pytorch" else set()
        assert files - {"adapters/__init__.py"} == {f"adapters/{library}.py"}
