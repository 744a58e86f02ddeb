"""interpret's explainable boosting machines."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from vsexplore.adapters.base import ModelFacts, Vocabulary
from vsexplore.adapters.scikit_learn import ScikitLearn


class Interpret(ScikitLearn):
    library = "interpret"
    made_up_name = r"feature_\d+"

    def inspect(self) -> ModelFacts:
        """An EBM counts as a scorecard, despite its terms for pairs of columns."""
        is_ebm = hasattr(self.model, "term_features_")
        return replace(super().inspect(), form="scorecard" if is_ebm else None)

    def categories(self, rows: pd.DataFrame) -> Mapping[int, Vocabulary | None]:
        bins = enumerate(getattr(self.model, "bins_", []))
        return {place: Vocabulary(tuple(x[0])) for place, x in bins if x and isinstance(x[0], dict)}
