"""The examples, set against the people whom they stand for."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.explain.typical import Facet, facets
from vsexplore.privacy.people import ENOUGH_PEOPLE
from vsexplore.recording.study import Study
from vsexplore.report.words import shown

_MOST_PEOPLE = 20_000
_COLUMNS = ["decision", "column", "value", "examples", "of", "share", "share_of_people"]


def typical_table(study: Study) -> pd.DataFrame:
    """The widest gaps come first."""
    table = pd.DataFrame(_facets(study), columns=_COLUMNS)
    gaps = (table["share"] - table["share_of_people"]).to_numpy(float)
    # Of two facets that mirror each other, the one that the examples show too often reads better.
    return table.iloc[np.lexsort((-gaps, -np.abs(gaps).round(9)))].reset_index(drop=True)


def _facets(study: Study) -> Iterator[dict[str, Any]]:
    population, examples = study.population, study.candidates.examples[study.judged]
    encoding, table = population.encoding, population.table
    for decision, favourable in (("refused", False), ("accepted", True)):
        rows = np.flatnonzero(table.favourable == favourable)
        own = examples[examples.favourable == favourable]
        if len(rows) == 0 or len(own) == 0:
            continue
        findings = study.exposed[examples.favourable == favourable]
        are_private = any(findings) and not study.allow_real_rows
        if are_private and len(own) < ENOUGH_PEOPLE:  # Counts of so few would spell them out.
            continue
        rows = rows[:: -(-len(rows) // _MOST_PEOPLE)]
        people = encoding.values(table[rows].rows)
        values = encoding.values(own.rows)
        for facet in facets(encoding, people):
            has_it = facet.of(encoding, people)
            # To name what few people have, or lack, would point to them.
            if any(len(x) == 0 or study.people.are_few(x) for x in (rows[has_it], rows[~has_it])):
                continue
            count = int(facet.of(encoding, values).sum())
            yield {
                "decision": decision,
                "column": str(encoding.columns[facet.place]),
                "value": _in_words(facet, encoding),
                "examples": count,
                "of": len(own),
                "share": count / len(own),
                "share_of_people": has_it.mean(),
            }


def _in_words(facet: Facet, encoding: Encoding) -> str:
    feature = encoding.features[facet.place]
    if facet.is_amount:
        return f"above {shown(facet.value)}"
    if isinstance(feature, Numeric):
        return f"“{(feature.special or {}).get(facet.value) or shown(facet.value)}”"
    return f"“{shown(feature.categories.iloc[int(facet.value)])}”"
