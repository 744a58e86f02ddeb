"""statsmodels' fitted `Logit`, `Probit` and binomial `GLM`, with or without a formula."""

import ast
import re
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.adapters.base import Adapter, ModelFacts, Vocabulary, package_of
from vsexplore.adapters.base.protocol import METHODS
from vsexplore.errors import VsexploreError

_USUAL_CONSTANTS = ("const", "Intercept")
_UNNAMED_OUTCOMES = ("first column", "second column")
_BINARY_LEVELS = {"False": 0, "True": 1, "0": 0, "1": 1, "0.0": 0, "1.0": 1}


class Statsmodels(Adapter):
    """The result of `fit()`, or its `predict`. Either gives the probability of outcome 1.

    If the outcome has two columns, it is a classifier with a label for each.
    """

    library = "statsmodels"

    def __init__(self, model: Any) -> None:
        self.model, self._result = model, getattr(model, "__self__", model)

    @classmethod
    def owns(cls, model: Any) -> bool:
        result = getattr(model, "__self__", model)
        return package_of(type(result)) == cls.library and hasattr(result, "params")

    @property
    def _inputs(self) -> list[Hashable]:
        """`remove_data()` can lose their names, and they are then named as an array's are."""
        data = self._result.model.data
        made_up: list[Hashable] = [f"x{n}" for n in range(1, len(self._result.params) + 1)]
        if data.const_idx is not None:
            made_up = [*made_up[: data.const_idx], "const", *made_up[data.const_idx : -1]]
        return data.xnames or made_up

    @cached_property
    def _constant(self) -> Hashable | None:
        """The input that is 1 on every row."""
        data, names = self._result.model.data, self._inputs
        if usual := [name for name in names if name in _USUAL_CONSTANTS]:
            return usual[0]
        if data.const_idx is None or (data.exog is not None and data.exog[0, data.const_idx] != 1):
            return None
        return names[data.const_idx]

    @cached_property
    def _labels(self) -> list[Hashable] | None:
        """Those of an outcome in two columns, as a formula makes of words or of True and False.

        The model predicts the first column, so that comes last, as scikit-learn's class 1 does.
        """
        model = self._result.model
        # Once `remove_data()` has lost the names, only the family's counts show two columns.
        has_counts = np.ndim(getattr(getattr(model, "family", None), "n", 1)) > 0
        names = getattr(model.data, "ynames", ["y1", "y2"] if has_counts else "y")
        if not isinstance(names, list):
            return None
        names = list(map(str, names))
        if names in (["y1", "y2"], ["0", "1"]):
            return [*reversed(_UNNAMED_OUTCOMES)]
        if levels := re.fullmatch(r"(.+)\[(.*)\]\n\1\[(.*)\]", "\n".join(names)):
            names = [levels[2], levels[3]]
        is_binary = set(names) <= set(_BINARY_LEVELS)
        return [_BINARY_LEVELS[name] if is_binary else name for name in reversed(names)]

    @cached_property
    def _factors(self) -> dict[str, Any] | None:
        """Each factor of the formula, with its categories if it has any."""
        data = self._result.model.data
        design = getattr(data, "model_spec", None) or getattr(data, "design_info", None)
        if design is None:
            return None
        if hasattr(design, "factor_infos"):  # patsy's; formulaic's is the other
            return {factor.code: info.categories for factor, info in design.factor_infos.items()}
        return {code: state.get("categories") for code, (_, state) in design.encoder_state.items()}

    def inspect(self) -> ModelFacts:
        model = self._result.model
        if any(np.any(getattr(model, name, None)) for name in ("offset", "exposure")):
            raise VsexploreError(
                "The statsmodels model was fitted with an offset, which its predict leaves out. "
                "Wrap a function that passes each row's."
            )
        names = [name for name in self._inputs if name != self._constant]
        if self._factors is not None:
            used = {name for code in self._factors for name in _names_in(code)}
            frame = getattr(model.data, "frame", None)
            names = [] if frame is None else [name for name in frame if name in used]
        made_up = [f"x{number}" for number in range(1, len(names) + 1)]
        is_named = names != made_up or isinstance(model.data.orig_exog, pd.DataFrame)
        kind = type(getattr(model, "family", model)).__name__
        is_binary = kind in ("Logit", "Probit", "Binomial")
        labels = self._labels if is_binary else None
        return ModelFacts(
            name=f"statsmodels {type(model).__name__}",
            columns=names if names and is_named else None,
            n_inputs=len(names) or None,
            takes="array" if self._factors is None else "table",
            methods=METHODS if labels else ("decision_function",) if is_binary else (),
            labels=labels,
            output="probability" if is_binary else None,
            form="linear" if is_binary else None,
        )

    def categories(self, rows: pd.DataFrame) -> Mapping[int, Vocabulary | None]:
        factors = self._factors or {}
        return {
            place: Vocabulary(tuple(values), takes_missing=False)
            for place, name in enumerate(rows)
            for code, values in factors.items()
            if values is not None and _column_in(code) == name
        }

    def run(self, data: Any, method: str) -> Any:
        if method == "decision_function":
            return self._result.predict(self._exog(data), which="linear")
        chances = np.asarray(self._result.predict(self._exog(data)))
        if method == "predict_proba":
            return np.column_stack([1 - chances, chances])
        return np.asarray(self._labels).take(chances > 0.5) if method else chances

    def _exog(self, data: Any) -> pd.DataFrame | np.ndarray:
        if self._factors is not None:
            return pd.DataFrame(data).reset_index(drop=True)
        values, names = pd.DataFrame(data).to_numpy(np.float64, na_value=np.nan), self._inputs
        if self._constant is not None and values.shape[1] < len(names):
            return np.insert(values, names.index(self._constant), 1.0, axis=1)
        return values


def _parsed(code: str) -> ast.expr:
    try:
        return ast.parse(code, mode="eval").body
    except SyntaxError:  # formulaic keeps a name with spaces as it is
        return ast.Name(code)


def _name_of(node: ast.AST) -> str | None:
    """Of a bare column, or of one that is quoted as `Q("my income")`."""
    match node:
        case ast.Name(name) | ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
            return name
    return None


def _names_in(code: str) -> set[str | None]:
    return set(map(_name_of, ast.walk(_parsed(code))))


def _column_in(code: str) -> str | None:
    """The column that a factor takes as it is, with or without `C()`."""
    match node := _parsed(code):
        case ast.Call(ast.Name("C"), [column, *_]):
            return _name_of(column)
    return _name_of(node)
