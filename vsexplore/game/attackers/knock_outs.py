"""Reading the knock-outs' limits off the examples, and lying to clear whatever stands in the way.

A *hurdle* is a knock-out or the score. A point's *clearance* of one is how far it is thought to be
above the limit, in the crowd's spreads.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vsexplore.core import Evidence
from vsexplore.game.fitting import LinearFit
from vsexplore.game.knowledge import INFORMED, READER, Background, Knowledge, Way
from vsexplore.game.ranking import ERRORS, hope_after_refusal

_VARIANCE = 4.0
_JUST = 1e-9  # of a spread, so that a point on a limit is on the side of the example that set it


def ways(known: Knowledge) -> Iterator[Way]:
    background, read, policy = known.background, known.read, known.background.policy
    if not policy.names:
        return
    if known.edges is None and len(read.points) == 0:
        yield from _by_notice_alone(background)
        return
    by_decision = policy.edges(read.points, read.favourable[:, None])
    failing, passing = by_decision if known.edges is None else known.edges
    # Where the examples show only one side of a limit, that side stands for both.
    failing = np.where(np.isfinite(failing), failing + _JUST, passing - _JUST)
    passing = np.where(np.isfinite(passing), passing - _JUST, failing)
    guesses = {
        "the worst values that pass": passing,
        "the best values that fail": failing,
        "the middles of the examples' gaps": (failing + passing) / 2,
    }
    for guess, limits in guesses.items():
        is_known = np.isfinite(limits) & policy.weights.any(axis=1)
        name, limits = f"knock-outs at {guess}", np.where(is_known, limits, -np.inf)
        yield from _clearing(background, name, policy.weights, limits, (READER, INFORMED))
        yield from _with_a_fit(known, name, limits)


def _by_notice_alone(background: Background) -> Iterator[Way]:
    """Those whose only reason is one rule lie to pass it."""
    if background.letters is None:
        return
    policy, fails = background.policy, background.letters.hurdles < 0
    for rule, weights in enumerate(policy.weights):
        is_all = fails[:, rule] & (fails.sum(axis=1) == 1)
        for lie in background.reach.along(
            f"to pass {policy.names[rule]}", is_all[:, None] * weights
        ):
            yield Way(READER, "all try", lie, np.ones(len(fails)))
            yield Way(INFORMED, "ranked by the rule's columns", lie, lie.points @ weights)


def _with_a_fit(known: Knowledge, name: str, limits: np.ndarray) -> Iterator[Way]:
    """The score is one more hurdle. It is fitted without the refusals that the rules explain."""
    background, read = known.background, known.read
    crowd, rules = background.crowd, background.policy.weights
    rows = read.favourable | (read.points @ rules.T >= limits).all(axis=1)
    evidence = Evidence(read.points[rows], read.favourable[rows], comparisons=read.comparisons)
    signs = background.signs.comparisons
    fit = known.once(rows.tobytes(), lambda: LinearFit.of(crowd, evidence, signs, _VARIANCE))
    scores = crowd.points @ fit.weights
    if (spread := scores.std()) == 0:
        return
    passes = (crowd.points @ rules.T >= limits).all(axis=1)
    cut_offs = {
        READER: scores.mean() - fit.mean[-1],
        INFORMED: crowd.cut_off(np.where(passes, scores, scores.min())),
    }
    weights = np.vstack([rules, fit.weights / spread])
    for kind, cut_off in cut_offs.items():
        own = np.append(limits, cut_off / spread)
        yield from _clearing(background, f"a fit and {name}", weights, own, (kind,))


def _clearing(
    background: Background,
    name: str,
    weights: np.ndarray,
    limits: np.ndarray,
    kinds: tuple[str, ...],
) -> Iterator[Way]:
    """Each lies against the hurdles that they seem to fail, or else against the nearest."""
    reach, letters = background.reach, background.letters
    told = np.zeros((len(reach), len(limits))) if letters is None else letters.hurdles

    def clearances(points: np.ndarray) -> np.ndarray:
        return np.where(told[:, : len(limits)] > 0, np.inf, points @ weights.T - limits)

    before = clearances(reach.truths)
    least = before.min(axis=1)
    # Whoever's notice names a hurdle that is not among these has nothing to gain here.
    has_hope = np.isfinite(least) & (told[:, len(limits) :] >= 0).all(axis=1)
    in_the_way = ((before < 0) | (before == least[:, None])) & has_hope[:, None]
    least = np.where(has_hope, least, 0)
    for lie in reach.along("to clear them", in_the_way @ weights):
        lie = replace(lie, is_told=lie.is_told & has_hope)
        after = np.where(has_hope, clearances(lie.points).min(axis=1), 0)
        if READER in kinds:
            yield Way(READER, f"the lie clears {name}", lie, ((least < 0) & (after >= 0)) * 1.0)
        for trust, error in ERRORS.items() if INFORMED in kinds else ():
            hope = hope_after_refusal(least, (after - least).clip(min=0), error)
            yield Way(INFORMED, f"ranked by {name}, {trust}", lie, hope)
