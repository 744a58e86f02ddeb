"""An attacker that is written outside the package joins the game."""

import numpy as np
import pytest
from games import MODEL, SLOPES, STEPS, applicants, judged, true_ceiling

import vsexplore as vs
from vsexplore.game import attackers
from vsexplore.game.knowledge import READER, Way


def insider(known):
    """Once anything is published, this one somehow knows the model, and tries only what works."""
    if known.read.size:
        reach = known.background.reach
        for lie in reach.along("along the true slopes", SLOPES):
            told = reach.rules.encoding.rows(lie.values)
            yield Way(READER, "insider", lie, (MODEL.margin(told[list(STEPS)]) >= 0).astype(float))


def test_its_wins_count_in_the_verdict_and_are_listed(monkeypatch):
    table = applicants(3000)
    refusal = table.iloc[[np.argmin(MODEL.margin(table))]]
    known = vs.Applicants(signs={"income": "up", "debt": "down", "score": "up"})
    assert judged(refusal, table, radius=0.1, budget=50, applicants=known).verdict == "safe"

    monkeypatch.setattr(attackers, "ALL", (*attackers.ALL, insider))
    result = judged(refusal, table, radius=0.1, budget=50, applicants=known)
    assert result.verdict == "unsafe"
    wins = result.tables["attackers"].query("way.str.startswith('insider')")["wins"]
    assert wins.max() == pytest.approx(true_ceiling(table, 0.1), abs=2)
