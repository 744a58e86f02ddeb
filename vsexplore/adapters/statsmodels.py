"""statsmodels' fitted `Logit`, `Probit` and binomial `GLM`, with or without a formula."""

import ast
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.adapters.base import Adapter, ModelFacts, Vocabulary, package_of
from vsexplore.errors import VsexploreError

_CONSTANT = "const"


class Statsmodels(Adapter):
    """The result of `fit()`, or its `predict`. Either gives the probability of outcome 1."""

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
            made_up = [*made_up[: data.const_idx], _CONSTANT, *made_up[data.const_idx : -1]]
        return data.xnames or made_up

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
        names = [name for name in self._inputs if name != _CONSTANT]
        if self._factors is not None:
            used = {name for code in self._factors for name in _names_in(code)}
            frame = getattr(model.data, "frame", None)
            names = [] if frame is None else [name for name in frame if name in used]
        made_up = [f"x{number}" for number in range(1, len(names) + 1)]
        is_named = names != made_up or isinstance(model.data.orig_exog, pd.DataFrame)
        kind = type(getattr(model, "family", model)).__name__
        is_binary = kind in ("Logit", "Probit", "Binomial")
        return ModelFacts(
            name=f"statsmodels {type(model).__name__}",
            columns=names if names and is_named else None,
            n_inputs=len(names) or None,
            takes="array" if self._factors is None else "table",
            methods=("decision_function",) if is_binary else (),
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
        options, names = {"which": "linear"} if method else {}, self._inputs
        if self._factors is not None:
            return self._result.predict(pd.DataFrame(data).reset_index(drop=True), **options)
        values = pd.DataFrame(data).to_numpy(np.float64, na_value=np.nan)
        if _CONSTANT in names and values.shape[1] < len(names):
            values = np.insert(values, names.index(_CONSTANT), 1.0, axis=1)
        return self._result.predict(values, **options)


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
