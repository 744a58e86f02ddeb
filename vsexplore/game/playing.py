"""Playing the game out: attackers choose lies, and the real model says who wins."""

import hashlib
import math
from collections.abc import Hashable, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from vsexplore._runtime import child_seed
from vsexplore.applicants.publication import Publication
from vsexplore.applicants.reach import flipping_lies
from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.applicants.rules import Rules
from vsexplore.applicants.signs import Signs
from vsexplore.binding.population import Population
from vsexplore.core import Draws, Evidence, Sampler, Traits
from vsexplore.errors import VsexploreError
from vsexplore.game import attackers
from vsexplore.game.audiences import Reading, at_most, readings
from vsexplore.game.basis import Basis
from vsexplore.game.bound import Contest
from vsexplore.game.imitation import Imitation, imitation_of
from vsexplore.game.knowledge import Attacker, Background, Knowledge
from vsexplore.game.lies import Lie, Reach
from vsexplore.game.likely_signs import likely_signs
from vsexplore.game.outcome import Outcome
from vsexplore.game.payoffs import Played, cautions_from, every_caution

# Where a way only just pays, the leak jumps, and the bootstrap's 95% bound is too low about twice
# as often as it should be. So no bound takes more than this, which leaves room for that.
MOST_RISK = 0.01
_LEAST_PLAYERS, _MOST_PLAYERS = 5000, 50_000
_WINS_AT_THE_BUDGET = 100
_VALUES_AT_ONCE = 1 << 21
# For the Bayesian: its sampler's effort, and the most rows and comparisons that it takes.
_EFFORT, _MOST_FACTS, _MOST_DEAR_FACTS = 0.2, 600, 300


@dataclass(frozen=True)
class Threat:
    """Whom a release must withstand, and how much they may gain by it."""

    radius: float
    kappa: float
    budget: float
    signs: Signs
    """Those that were declared."""
    notice: Reasoner | None
    sampler: Sampler | None
    """The Bayesian attacker's. Clones have none."""
    verified: frozenset[Hashable] = frozenset()
    """Further columns that nobody can misreport, beyond those of the feature space."""
    risk: float = MOST_RISK
    """The most chance that an upper bound is too low."""

    @property
    def cautions(self) -> np.ndarray:
        return cautions_from(self.kappa)


@dataclass(frozen=True, eq=False)
class Game:
    """One table's refused applicants, ready to play against any release of its candidates."""

    publication: Publication
    threat: Threat
    players: np.ndarray
    """Their rows in the table."""
    imitation: Imitation | None
    """What stands in for exported scores, if anything can."""
    _bases: list[Basis] = field(default_factory=list)
    """`replace` hands them on, so a game at another radius repeats no work that it need not."""
    _played: dict[object, list[Played]] = field(default_factory=dict, init=False)
    _wins: MutableMapping[Lie, np.ndarray] = field(default_factory=WeakKeyDictionary, init=False)

    @classmethod
    def of(cls, publication: Publication, threat: Threat) -> "Game":
        population = publication.population
        rng = np.random.default_rng(child_seed(publication.runtime.seed, "players"))
        enough = math.ceil(1000 * _WINS_AT_THE_BUDGET / max(threat.budget, 1))
        size = min(max(enough, _LEAST_PLAYERS), _MOST_PLAYERS)
        players = rng.permutation(np.flatnonzero(~population.table.favourable))[:size]
        imitation = None if population.can_be_asked else imitation_of(population, rng)
        return cls(publication, threat, players, imitation)

    @property
    def can_be_played(self) -> bool:
        """Whether there are players, and a model to say who wins."""
        can_judge = self.publication.population.can_be_asked or self.imitation is not None
        return can_judge and len(self.players) > 0

    def play(self, kept: np.ndarray, *, quick: bool = False) -> Outcome:
        """Against the candidates in this mask and the rows published earlier. A `quick` game leaves
        out the slow attackers, so it can only rule a release out."""
        nothing = Evidence(np.empty((0, self.rules.encoding.dims)), np.empty(0, dtype=bool))
        team = attackers.QUICK if quick else attackers.ALL
        played = self._ways(Reading("nothing", nothing), attackers.ALL)
        n_without, read, audiences = len(played), ["nothing"] * len(played), {}
        for part in readings(self.publication, kept, self.background.crowd, self.background.policy):
            first = len(played)
            for reading in part:
                ways = self._ways(reading, team)
                played, read = played + ways, read + [reading.name] * len(ways)
                audiences[reading.name] = range(first, len(played))
        cautions = self.threat.cautions
        contest = Contest(played, n_without, list(audiences.values()), cautions, len(self.players))
        return Outcome(contest, read, audiences, self.publication.runtime.seed)

    @cached_property
    def in_reach(self) -> np.ndarray:
        """For each player, whether a search that may ask the real model finds a lie that works."""
        reach, rng = self.background.reach, self._basis.rng("reach")
        found = flipping_lies(self.referee, self.rules, reach.start, rng)[1]
        for option in reach.options:
            left = ~found[option.who]
            found[option.who[left]] = self.referee.accepts(option.profiles(reach.start, left))
        return found

    @cached_property
    def rules(self) -> Rules:
        encoding = self.publication.population.encoding
        immutable = (*encoding.immutable, *self.threat.verified)
        return Rules(replace(encoding, immutable=immutable), self.threat.radius)

    @cached_property
    def background(self) -> Background:
        basis = self._basis
        return Background(
            Reach(self.rules, basis.start),
            basis.crowd,
            basis.signs,
            likely_signs(basis.main_signs, basis.signs, self.rules.encoding),
            basis.letters,
            self.referee.is_linear,
            basis.policy,
        )

    @property
    def referee(self) -> Population:
        """Its model says which lies work."""
        return self._basis.referee

    @cached_property
    def _basis(self) -> Basis:
        publication, threat = self.publication, self.threat
        own = Basis(
            publication.population,
            publication.runtime,
            self.players,
            self.imitation,
            threat.signs,
            threat.notice,
            threat.sampler,
        )
        if not any(map(own.is_same, self._bases)):
            self._bases.append(own)
        return next(filter(own.is_same, self._bases))

    def _ways(self, reading: Reading, team: Sequence[Attacker]) -> list[Played]:
        """They depend on what is read, and not on its order or on what was played before."""
        read, digest = _in_order(reading.evidence)
        seed = child_seed(self.publication.runtime.seed, "game", digest)
        read = at_most(read, np.random.default_rng(seed))
        draw = partial(self._draws, seed=seed)
        learnt = self._basis.learnt[digest]
        known = Knowledge(
            self.background, read, draw, seed, reading.edges, learnt, self._basis.memory
        )
        digest += "" if reading.edges is None else reading.edges.tobytes().hex()
        new = {x: list(x(known)) for x in team if (digest, x) not in self._played}
        self._tell([way.lie for ways in new.values() for way in ways])
        cautions = every_caution(self.threat.kappa)
        for attacker, ways in new.items():
            self._played[digest, attacker] = [
                Played.of(way, self._wins[way.lie], cautions) for way in ways
            ]
        return [way for attacker in team for way in self._played[digest, attacker]]

    def _tell(self, lies: Sequence[Lie]) -> None:
        """Notes who wins by each. Many are told at once, since each call of a model has a cost."""
        new = [lie for lie in dict.fromkeys(lies) if lie not in self._wins]
        size = max(1, _VALUES_AT_ONCE // self._basis.start.size)
        for some in (new[first : first + size] for first in range(0, len(new), size)):
            wins = np.array([lie.is_told for lie in some])
            told = np.concatenate([lie.values[lie.is_told] for lie in some])
            wins[wins.nonzero()] = self.referee.accepts(told)
            self._wins.update(zip(some, wins, strict=True))

    def _draws(self, evidence: Evidence, seed: int) -> Draws | None:
        """None if no model fits, as where an older model decided some of the rows."""
        if (sampler := self.threat.sampler) is None:
            return None
        traits = Traits.of(sampler)
        most = _MOST_FACTS if traits.cheap else _MOST_DEAR_FACTS
        evidence = at_most(evidence, np.random.default_rng(seed), most, most)
        if "comparisons" not in traits.honours:
            evidence = replace(evidence, comparisons=None)
        try:
            draws = self.publication.prior(sampler).given(evidence, seed, _EFFORT)
        except VsexploreError:
            return None
        return draws if draws.diagnostics.n_draws > 1 else None


def _in_order(evidence: Evidence) -> tuple[Evidence, str]:
    """The same rows and comparisons, sorted, and a hash of them."""
    order = np.lexsort((*evidence.points.T, evidence.favourable))
    ordered = Evidence(evidence.points[order], evidence.favourable[order])
    digest = hashlib.sha1(ordered.points.tobytes() + ordered.favourable.tobytes())
    if compared := evidence.comparisons:
        compared = compared[np.lexsort((*compared.above.T, *compared.below.T))]
        digest.update(compared.above.tobytes() + compared.below.tobytes())
    return replace(ordered, comparisons=compared), digest.hexdigest()
