"""Who is in reach: the refused applicants who have a lie that the model accepts."""

import numpy as np

from vsexplore._rows import nearest_rows
from vsexplore._warnings import silenced
from vsexplore.adapters.linear import LinearModel
from vsexplore.applicants.rules import Rules
from vsexplore.applicants.search import LieSearch, unit
from vsexplore.binding.population import Population

_CLIMBS = 2
_NEAR_MISSES = 300
_SAMPLE_ROWS = 10_000
_SCATTERED = 2000
_RANDOM_LIES = 100_000
_RANDOM_LIES_EACH = 200
_THOROUGH_WORK = 2_000_000  # applicants times columns squared
_LEAST_THOROUGH = 50
_PROBED = 16
_PARALLEL = 0.99  # a cosine


def flipping_lies(
    population: Population, rules: Rules, start: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For each refused profile, the lie that the model likes best, and whether it is accepted."""
    most = max(_LEAST_THOROUGH, _THOROUGH_WORK // start.shape[1] ** 2)
    is_exact = isinstance(population.model, LinearModel) and rules.are_smooth and len(start) > 0
    straight = _straight_search(population, rules, start) if is_exact or len(start) > most else None
    if straight is None:
        return _thorough_search(population, rules, start, rng)
    lies, found = straight.lies, _are_accepted(population, straight)
    if is_exact:
        return lies, found
    left = np.flatnonzero(~found)
    near = left[np.argsort(-(straight.before + straight.gains)[left], kind="stable")[:most]]
    if len(near):  # whole numbers and switches can leave a better lie off the straight line
        lies[near], found[near] = _thorough_search(population, rules, start[near], rng)
    return lies, found


def _straight_search(population: Population, rules: Rules, start: np.ndarray) -> LieSearch | None:
    """One direction for everyone, if the model is linear and its slopes show that direction.
    A derived column bends it differently for each applicant."""
    if not population.is_linear or rules.is_followed.any():
        return None
    search, everyone = LieSearch(rules, start, population.margins_at), np.arange(len(start))
    nearest = rules.without_codes(start[np.argsort(-search.before, kind="stable")[:_PROBED]])
    slopes = unit(search.slopes_at(nearest, 1 / 8))
    common = unit(slopes.mean(axis=0, keepdims=True))[0]
    # A steep probability levels off within the step, and so misleads all of them alike.
    true_slopes = unit(LieSearch(rules, nearest, population.log_odds_at).slopes_at(nearest, 1 / 8))
    if not (np.append(slopes @ common, np.abs(true_slopes @ common)) >= _PARALLEL).all():
        return None
    search.try_switches(everyone)
    search.aim(everyone, common)
    return search


def _thorough_search(
    population: Population, rules: Rules, start: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    search, everyone = LieSearch(rules, start, population.margins_at), np.arange(len(start))

    def shortfall() -> np.ndarray:
        """At exactly 0, as in a tree's tied leaf, a lie may still be refused."""
        return -(search.before + search.gains)

    slopes = search.try_one_column(everyone)
    if population.can_be_asked:
        search.aim(everyone, slopes)
        for _ in range(_CLIMBS):
            search.climb(np.flatnonzero(shortfall() < search.gains), 1 / 8)
        # A tree may accept a small change and refuse a larger one.
        search.try_one_column(np.flatnonzero(shortfall() >= 0), 1 / 2)
        _follow_the_table(population, rules, search, start, shortfall() >= 0, rng)
        left = np.flatnonzero(shortfall() >= 0)
        search.mutate(left[np.argsort(shortfall()[left], kind="stable")[:_NEAR_MISSES]], rng)
    return search.lies, _are_accepted(population, search)


def _are_accepted(population: Population, search: LieSearch) -> np.ndarray:
    found = np.isfinite(search.gains)
    found[found] = population.accepts(search.lies[found])
    return found


def _follow_the_table(
    population: Population,
    rules: Rules,
    search: LieSearch,
    start: np.ndarray,
    short: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """A label has no slope, and a tree's misleads. So head for all the accepted rows, for the
    nearest, and at random."""
    who, encoding = np.flatnonzero(short), population.encoding
    table = population.table[rng.permutation(len(population.table))[:_SAMPLE_ROWS]]
    if len(who) == 0 or table.favourable.all() or not table.favourable.any():
        return
    from sklearn.linear_model import LogisticRegression

    spread = table.points.std(axis=0).clip(min=1e-12)
    # A derived column is left out, so that its inputs get the credit for it.
    spread[encoding.is_derived] = np.inf
    with silenced():  # an unfinished fit still points the way
        fitted = LogisticRegression(C=1e3).fit(
            (table.points - table.points.mean(axis=0)) / spread, table.favourable
        )
    search.aim(who, lean := (fitted.coef_[0] / spread)[rules.axes])
    accepted = table[table.favourable]
    nearest = accepted[nearest_rows(encoding.encode(start[who]), accepted.points)]
    search.aim(who, rules.offsets(start[who], encoding.values(nearest.rows)))
    gaps = np.linalg.norm(encoding.encode(start[who]) - nearest.points, axis=1)
    near = who[np.argsort(gaps, kind="stable")[:_SCATTERED]]
    search.scatter(near, min(_RANDOM_LIES_EACH, _RANDOM_LIES // len(near)), lean, rng)
