"""All of a game that does not depend on how far players can lie, or in which columns."""

from collections import defaultdict
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from vsexplore._runtime import Runtime, child_seed
from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.applicants.signs import Signs
from vsexplore.binding.population import Population
from vsexplore.core import Sampler
from vsexplore.game.crowd import Crowd
from vsexplore.game.imitation import Imitation
from vsexplore.game.letters import Letters
from vsexplore.game.likely_signs import main_signs
from vsexplore.game.memory import Memory, remembering
from vsexplore.game.policy import Policy


@dataclass(frozen=True, eq=False)
class Basis:
    """Games that have the same fields share one, and so work each part out once."""

    population: Population
    runtime: Runtime
    players: np.ndarray
    imitation: Imitation | None
    signs: Signs
    notice: Reasoner | None
    sampler: Sampler | None

    def is_same(self, other: "Basis") -> bool:
        return all(getattr(self, x.name) is getattr(other, x.name) for x in fields(self))

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(child_seed(self.runtime.seed, "game", purpose))

    @cached_property
    def referee(self) -> Population:
        population = self.population
        return remembering(
            replace(population, model=self.imitation) if self.imitation else population
        )

    @cached_property
    def start(self) -> np.ndarray:
        """(players, features): their true profiles."""
        return self.population.encoding.values(self.population.table[self.players].rows)

    @cached_property
    def crowd(self) -> Crowd:
        return Crowd.of(self.population, self.rng("crowd"))

    @cached_property
    def main_signs(self) -> Signs:
        return main_signs(self.population, self.rng("signs"))

    @cached_property
    def letters(self) -> Letters | None:
        players = self.population.table[self.players]
        return Letters.of(self.notice.explain(players)) if self.notice else None

    @cached_property
    def policy(self) -> Policy:
        return Policy.of(self.population, self.crowd, self.rng("policy"))

    @cached_property
    def memory(self) -> Memory:
        return Memory()

    @cached_property
    def learnt(self) -> dict[str, dict[object, Any]]:
        """By the hash of what was read, all that attackers have fitted to it."""
        return defaultdict(dict)
