"""All that a study found, before it is put into words and tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vsexplore.applicants.publication import Publication
from vsexplore.binding.population import Population
from vsexplore.design.search import Selection
from vsexplore.distancing.measuring import Measurement
from vsexplore.explain.candidates import Candidates
from vsexplore.explain.match import Readers, readers
from vsexplore.game.playing import Game
from vsexplore.privacy.people import People
from vsexplore.report.record import Verdict
from vsexplore.what_if.answers import Answers


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    task: str
    candidates: Candidates
    game: Game
    choice: Selection
    measurement: Measurement | None
    """None if the paper's question was not asked."""
    answers: Answers | None
    """None unless it is a design or an audit, with the game's further tables asked for."""
    people: People
    exposed: np.ndarray
    """For each row that was judged, how it gives a person away, or an empty text."""
    allow_real_rows: bool
    notes: Sequence[str]

    @property
    def publication(self) -> Publication:
        return self.game.publication

    @property
    def population(self) -> Population:
        return self.publication.population

    @property
    def judged(self) -> np.ndarray:
        """A mask of the candidates."""
        return self.choice.judgement.kept

    @cached_property
    def judges(self) -> Readers:
        """The applicants by whom the match is measured."""
        publication = self.publication
        return readers(self.population, publication.candidates, publication.runtime.seed)[1]

    @cached_property
    def matched(self) -> tuple[np.ndarray, np.ndarray]:
        """Whether each judge is matched by the rows that were judged, and by all the candidates."""
        return self.judges.matched(self.judged), self.judges.matched(np.ones_like(self.judged))

    @cached_property
    def n_misstated(self) -> dict[str, int]:
        population = self.population
        lists = {"release": population.proposed, "published": population.published}
        return {name: population.n_misstated(rows) for name, rows in lists.items()}

    @cached_property
    def obstacle(self) -> str | None:
        """What stands in the way of `safe`, or None. docs/runs.md says what each one means."""
        judgement = self.choice.judgement
        if self.n_misstated["release"]:
            return "wrong decisions"
        if judgement.outcome and judgement.verdict == "unsafe":
            return "known already" if judgement.outcome.added_earlier > judgement.budget else "leak"
        if (self.exposed != "").any() and not self.allow_real_rows:
            return "real people"
        if judgement.is_safe:
            return "doubt" if self.population.doubts else None
        if judgement.outcome is None:
            return "scores" if len(self.game.players) else "nobody refused"
        return "undecided"

    @property
    def verdict(self) -> Verdict:
        if self.obstacle is None:
            return "safe"
        is_ruled_out = self.obstacle in ("wrong decisions", "known already", "leak", "real people")
        return "unsafe" if is_ruled_out else "inconclusive"

    @property
    def within_kappa(self) -> bool | None:
        return self.measurement.within_kappa if self.measurement else None

    @property
    def was_found(self) -> bool:
        """Whether the rows that were judged meet either limit. If not, all count as withheld."""
        return self.verdict == "safe" or bool(self.within_kappa)

    @property
    def chosen(self) -> np.ndarray:
        return self.judged & self.was_found

    @cached_property
    def in_reach(self) -> np.ndarray:
        """For each player, whether some lie works. Where no model can say, everyone counts."""
        game, outcome = self.game, self.choice.judgement.outcome
        if outcome is None:
            return np.ones(len(game.players), dtype=bool)
        return np.any([game.in_reach, *(way.won for way in outcome.contest.played)], axis=0)
