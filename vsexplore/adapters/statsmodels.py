"""statsmodels' fitted `Logit`, `Probit` and binomial `GLM`, with or without a formula."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.adapters.base import Adapter, ModelFacts, Vocabulary, package_of
from vsexplore.errors import VsexploreError

_CONSTANT = "const"
# A quoted name, or a bare one that is not a function or a module.
_NAME = r"""Q\(['"](.+?)['"]\)|`(.+?)`|([^\W\d]\w*)\b(?![.(])"""
_CATEGORY = re.compile(rf"(?:C\()?(?:{_NAME})(?:,.*)?\)?")


class Statsmodels(Adapter):
    """The result of `fit()`, or its `predict`. Either gives the probability of outcome 1."""

    library = "statsmodels"

    def __init__(self, model: Any) -> None:
        self.model, self._result = model, getattr(model, "__self__", model)

    @classmethod
    def owns(cls, model: Any) -> bool:
        result = getattr(model, "__self__", model)
        return package_of(type(result)) == cls.library and hasattr(result, "params")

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
        names = [name for name in model.exog_names if name != _CONSTANT]
        if self._factors is not None:
            used = {"".join(match) for code in self._factors for match in re.findall(_NAME, code)}
            frame = getattr(model.data, "frame", None)
            names = [] if frame is None else [name for name in frame if name in used]
        is_named = self._factors is not None or not isinstance(model.data.orig_exog, np.ndarray)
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
        found = {}
        for code, values in (self._factors or {}).items():
            match = _CATEGORY.fullmatch(code)
            if values is not None and match and (name := "".join(match.groups(""))) in rows:
                found[list(rows).index(name)] = Vocabulary(tuple(values), takes_missing=False)
        return found

    def run(self, data: Any, method: str) -> Any:
        options, names = {"which": "linear"} if method else {}, self._result.model.exog_names
        if self._factors is not None:
            return self._result.predict(pd.DataFrame(data).reset_index(drop=True), **options)
        values = pd.DataFrame(data).to_numpy(np.float64, na_value=np.nan)
        if _CONSTANT in names and values.shape[1] < len(names):
            values = np.insert(values, names.index(_CONSTANT), 1.0, axis=1)
        return self._result.predict(values, **options)
