"""optbinning's `Scorecard`, and its `BinningProcess` as a pipeline's step."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.adapters.base import Column, ModelFacts, Vocabulary, Walk
from vsexplore.adapters.scikit_learn import ScikitLearn


class Optbinning(ScikitLearn):
    library = "optbinning"

    @property
    def _process(self) -> Any:
        return getattr(self.model, "binning_process_", self.model)

    def inspect(self) -> ModelFacts:
        names = self.real_names(getattr(self._process, "variable_names", None))
        facts = replace(super().inspect(), columns=names)
        if self._process is self.model:
            return facts
        return replace(
            facts, labels=ScikitLearn(self.model.estimator_).facts.labels, form="scorecard"
        )

    def trace(self, walk: Walk, columns: list[Column]) -> list[Column]:
        by_source, names = {column.source: column for column in columns}, self.facts.columns or []
        if set(names) <= set(by_source):  # it reads a frame by name
            columns = [by_source[name] for name in names] or columns
        return super().trace(walk, columns)

    def categories(self, rows: pd.DataFrame) -> Mapping[int, Vocabulary | None]:
        found = {}
        for place, name in enumerate(self.facts.columns or []):
            binning = self._process.get_binned_variable(name)
            if getattr(binning, "dtype", None) == "categorical":
                special = binning.special_codes
                groups = special.values() if isinstance(special, dict) else [special or []]
                lists = [*binning.splits, *(g if isinstance(g, list) else [g] for g in groups)]
                values = [value for group in lists for value in np.asarray(group, object).tolist()]
                found[place] = Vocabulary(tuple(dict.fromkeys(values)))
        return found
