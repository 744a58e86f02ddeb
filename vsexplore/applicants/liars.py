"""Invented lies: each refused applicant's best among all that the model would accept."""

from dataclasses import dataclass, replace
from functools import cached_property

import joblib
import numpy as np

from vsexplore._progress import stage
from vsexplore._rows import distinct_rows, rows_among
from vsexplore._runtime import child_seed
from vsexplore.applicants.personal import Chance, PersonalSearch, SearchPlan
from vsexplore.applicants.reach import flipping_lies
from vsexplore.applicants.rules import Rules
from vsexplore.binding.population import Population
from vsexplore.certainty.neighbours import close_pairs
from vsexplore.core import Examples, Moves
from vsexplore.data.features import differs

_MOST_FOR_ADVICE = 20_000
_MOST_COPIES = 20_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Liars:
    """The distinct refused profiles that are in reach, whether in the table or published."""

    population: Population
    rules: Rules
    invent: bool
    """Whether any profile can be a lie. If not, a lie copies a row."""
    start: np.ndarray  # (liars, features)
    labels: np.ndarray  # (liars,)
    of_row: np.ndarray  # (table rows,): the liar with that profile, or -1
    of_candidate: np.ndarray  # (candidates,): the liar who exists only if it is published, or -1
    flips: np.ndarray  # (liars, features): one accepted lie each
    copied_by: np.ndarray  # (copies,): the liar who can report each of `copied_rows`
    copied_rows: np.ndarray  # (copies, features): accepted rows within reach of a liar
    copied_candidate: np.ndarray  # (copies,): the candidate that must be published for it, or -1

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def digest(self) -> str:
        """A hash of the liars, their rules and their margins. It does not identify the model."""
        population, encoding = self.population, self.rules.encoding
        margins = (population.table.margins, population.margins_at(self.flips))
        rules = (encoding.features, encoding.immutable, encoding.restricted, self.rules.radius)
        lies = (self.start, self.flips, self.copied_by, self.copied_rows, self.invent)
        return str(joblib.hash((margins, rules, lies)))

    @cached_property
    def truths(self) -> np.ndarray:
        """Their true profiles, as points."""
        return self.rules.encoding.encode(self.start)

    def best_lies(self, chance: Chance, plan: SearchPlan, seed: int) -> np.ndarray:
        """The accepted lie that gains each liar most."""
        search = PersonalSearch(self.rules, self.start, chance, self.population.accepts, self.flips)
        search.copy_rows(self.copied_by, self.copied_rows)
        if self.invent:
            search.follow(plan, np.random.default_rng(seed))
        return search.best

    def moves(self, lies: np.ndarray) -> Moves:
        """One move for each applicant, so a profile that several share has several."""
        n, values = len(self), np.concatenate([self.start, lies])
        shared = np.bincount(self.of_row[self.of_row >= 0], minlength=n).clip(min=1)
        refused = np.arange(n, dtype=np.int32).repeat(shared)
        return Moves(
            radii=(self.rules.radius,),
            counts=(len(refused),),
            rows=np.full(2 * n, -1),
            points=self.rules.encoding.encode(values),
            favourable=np.arange(2 * n) >= n,
            first_radius=np.zeros(2 * n, dtype=np.intp),
            refused=refused,
            accepted=refused + np.int32(n),
            values=values,
        )

    def given(self, kept: np.ndarray) -> "Liars":
        """Those who exist if the candidates in this mask are published. A withheld profile is
        nobody, and no row that anyone can copy."""
        exists = ~np.isin(np.arange(len(self)), self.of_candidate[~kept])
        exists |= np.isin(np.arange(len(self)), self.of_candidate[kept])
        copies = np.append(kept, True)[self.copied_candidate]
        if copies.all():
            return self if exists.all() else self.only(exists)
        return self._with_copies(copies).only(exists)._in_reach(seed=0)

    def _among(self, rows: np.ndarray) -> "Liars":
        """The real applicants in these rows of the table."""
        of_row = np.full_like(self.of_row, -1)
        of_row[rows] = self.of_row[rows]
        return replace(self, of_row=of_row).only(np.isin(np.arange(len(self)), of_row))

    def within(self, radius: float, seed: int) -> "Liars":
        """Those still in reach at this radius. It serves advice only, so many are subsampled."""
        some, rules = self, Rules(self.rules.encoding, radius)
        if len(self) > _MOST_FOR_ADVICE:
            refused = np.flatnonzero(~self.population.table.favourable)
            order = np.random.default_rng(child_seed(seed, "advice")).permutation(refused)
            some = self._among(order[: len(order) * _MOST_FOR_ADVICE // len(self)])
        if radius == self.rules.radius:
            return some
        near = rules.allow(some.start[some.copied_by], some.copied_rows)
        return replace(some._with_copies(near), rules=rules)._in_reach(seed)

    def only(self, kept: np.ndarray) -> "Liars":
        """The liars in this mask."""
        number = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        some = self._with_copies(kept[self.copied_by])
        return replace(
            some,
            start=self.start[kept],
            labels=self.labels[kept],
            of_row=number[self.of_row],
            of_candidate=number[self.of_candidate],
            flips=self.flips[kept],
            copied_by=number[some.copied_by],
        )

    def _with_copies(self, kept: np.ndarray) -> "Liars":
        return replace(
            self,
            copied_by=self.copied_by[kept],
            copied_rows=self.copied_rows[kept],
            copied_candidate=self.copied_candidate[kept],
        )

    def _in_reach(self, seed: int) -> "Liars":
        flips, found = self.start.copy(), np.zeros(len(self), dtype=bool)
        if self.invent and len(self):
            rng = np.random.default_rng(child_seed(seed, "reach"))
            flips, found = flipping_lies(self.population, self.rules, self.start, rng)
        only_copy = ~found[self.copied_by]
        flips[self.copied_by[only_copy]] = self.copied_rows[only_copy]
        found[self.copied_by] = True
        return replace(self, flips=flips).only(found)


def could_flip(liars: Liars, pairs: Moves) -> np.ndarray:
    """A mask of the table: the applicants for whom an accepted lie was found."""
    in_reach, table = liars.of_row >= 0, liars.population.table
    if liars.invent:
        return in_reach
    return in_reach | rows_among(table.points, pairs.points[~pairs.favourable])


def find_liars(
    population: Population,
    candidates: Examples,
    pairs: Moves,
    seed: int,
    *,
    invent: bool,
    every_pair: bool = False,
) -> Liars:
    """Rows that may be published count too: refused ones as applicants, accepted ones as lies.

    Lies from one table row to another are judged as pairs, so a few suffice as starts here, unless
    `every_pair` is asked for.
    """
    copies = _some_of(pairs) if invent else np.empty((2, 0), int)
    if every_pair:
        copies = pairs.rows[np.stack([pairs.refused, pairs.accepted])]
    rules = Rules(population.encoding, pairs.radius)
    with stage("Finding who is in reach of a lie"):
        return _recruit(population, copies, candidates, rules, invent)._in_reach(seed)


def _recruit(
    population: Population,
    copies: np.ndarray,
    candidates: Examples,
    rules: Rules,
    invent: bool,
) -> Liars:
    """Every refused profile that is in the table, or may be published. `copies` (2, some) are
    positions in the table: refused rows, and accepted ones near them."""
    encoding, table = population.encoding, population.table
    everyone = table + candidates + population.published
    values, (first, profile) = encoding.values(everyone.rows), distinct_rows(everyone.points)
    refused, listed = first[~everyone.favourable[first]], np.arange(len(table), len(everyone))
    is_new = first[profile] >= len(table)

    found, cells = [copies], encoding.cells(everyone.rows)
    for left, right in (
        (refused, listed[everyone.favourable[listed] & (invent | is_new[listed])]),
        (refused[refused >= len(table)], first[everyone.favourable[first]]),
    ):
        if len(left) and len(right):
            i, j = close_pairs(everyone.points, cells, left, right, rules.radius)
            found.append(np.stack([left[i], right[j]]))
    copied_by, copied_rows = np.hstack(found)
    # Whoever copies a row types its figures, and a rounded ratio may then come out otherwise.
    lies = encoding.follow(values[copied_by], values[copied_rows])
    allowed = encoding.obeys(values[copied_by], lies)
    if (altered := differs(lies, values[copied_rows]).any(axis=1)).any():
        allowed[altered] &= population.accepts(lies[altered])

    liar = np.full(len(everyone), -1)
    liar[refused] = np.arange(len(refused))
    liar = liar[first[profile]]
    proposed, earlier = np.split(listed, [len(candidates)])
    may_be_withheld = is_new[proposed] & ~np.isin(profile[proposed], profile[earlier])
    candidate = np.full(len(everyone), -1)
    if not invent:  # or else any accepted profile is a lie, whether it is published or not
        candidate[proposed[may_be_withheld]] = np.flatnonzero(may_be_withheld)
    return Liars(
        population=population,
        rules=rules,
        invent=invent,
        start=values[refused],
        labels=np.array([str(label) for label in everyone.rows.index[refused]], dtype=object),
        of_row=liar[: len(table)],
        of_candidate=np.where(may_be_withheld, liar[proposed], -1),
        flips=values[refused],
        copied_by=liar[copied_by[allowed]],
        copied_rows=lies[allowed],
        copied_candidate=candidate[copied_rows[allowed]],
    )


def _some_of(pairs: Moves) -> np.ndarray:
    """(2, some): table positions of a spread of the pairs, and of one for each refused row."""
    partner = np.full(len(pairs.points), -1)
    for start in range(0, len(pairs), 1 << 20):
        span = slice(start, start + (1 << 20))
        partner[pairs.refused[span]] = pairs.accepted[span]
    refused, spread = np.flatnonzero(partner >= 0), pairs.spread(_MOST_COPIES)
    ends = [[refused, partner[refused]], [pairs.refused[spread], pairs.accepted[spread]]]
    return pairs.rows[np.hstack(ends)]
