"""4,000 effective samples of two credit version spaces, set-up included.

One estimator judges all sides: ArviZ's ESS of the mean, the least among the coordinates of the
directions and their centred squares. The peers cannot cut a cone by a ball, so they get a box.
We must really reach 4,000. A peer samples for a while, and that part of its time is scaled to
4,000. John's walk does not mix in any affordable time; ArviZ still credits it with a few effective
samples, and it starts from a draw of ours for free, so its time is a lower bound.
"""

import statistics
import time
from functools import partial

import numpy as np
import torch

from benchmarks.harness import Clock, Comparison, Figures, cores, standardised
from vsexplore.data.datasets import bundled_clients, credit_default
from vsexplore.samplers.linear.cone import draw_directions, sample_cone
from vsexplore.samplers.linear.constraints import Cone

WANTED = 4000
OUR_DRAWS = 5500
NOT_FEATURES = ["ID", "SEX", "AGE", "MARRIAGE", "default payment next month"]
SIZES = {"500x12": 500, "1000x21": 1000}


def credit_cone(size: str) -> np.ndarray:
    """Random rows with a 1 for the bias, signed by a logistic model's decisions."""
    from sklearn.linear_model import LogisticRegression

    data = credit_default()
    table = data.X if size == "500x12" else bundled_clients().drop(columns=NOT_FEATURES)
    rows = standardised(table)
    defaults = LogisticRegression().fit(rows, data.outcome).predict(rows)
    chosen = np.random.default_rng(0).choice(len(rows), SIZES[size], replace=False)
    return np.c_[rows[chosen], np.ones(len(chosen))] * (1 - 2 * defaults[chosen])[:, None]


def boxed(cone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`A` and `b` of `A x <= b`."""
    box = np.eye(cone.shape[1])
    return np.r_[-cone, box, -box], np.r_[np.zeros(len(cone)), np.ones(2 * len(box))]


def effective_size(draws: np.ndarray) -> float:
    """Of draws (chains, length, d), each chain in the order of its walk."""
    import arviz

    directions = draws / np.linalg.norm(draws, axis=-1, keepdims=True)
    centred = directions - directions.mean(axis=(0, 1))
    quantities = np.concatenate([centred, centred**2], axis=-1).transpose(2, 0, 1)
    return float(min(arviz.ess(quantity, method="mean") for quantity in quantities))


def ours(size: str, clock: Clock) -> Figures:
    rows = torch.from_numpy(credit_cone(size))
    sample_cone(rows[:50].numpy(), 100)
    sizes = []
    for seed in range(9):
        # As `sample_cone`, but for its shuffle, which would hide any correlation.
        with clock:
            directions, *_ = draw_directions(Cone.polyhedral(rows), OUR_DRAWS, seed)
        sizes.append(effective_size(directions.numpy()[None]))
    return {"ess": statistics.median(sizes), "least_ess": min(sizes)}


def hopsy_side(
    size: str, proposal: str, thinning: int, stepsize: float | None, rounded: bool, clock: Clock
) -> Figures:
    """One chain is timed, and is credited with a perfect speed-up on all cores.

    Rounding skips `simplify`, whose linear programme for each constraint costs more than it saves.
    """
    import hopsy

    def run(cone: np.ndarray, n_draws: int) -> tuple[np.ndarray, float]:
        problem = hopsy.Problem(*boxed(cone))
        if rounded:
            problem = hopsy.round(problem, simplify=False)
        # Rounding centres the polytope on the origin.
        start = np.zeros(cone.shape[1]) if rounded else hopsy.compute_chebyshev_center(problem)
        chain = hopsy.MarkovChain(problem, getattr(hopsy, proposal), starting_point=start)
        if stepsize is not None:
            chain.proposal.stepsize = stepsize
        began = time.perf_counter()
        _, draws = hopsy.sample(chain, hopsy.RandomNumberGenerator(0), n_draws, thinning=thinning)
        return draws, time.perf_counter() - began

    cone = credit_cone(size)
    run(np.eye(3), 10)
    with clock:
        draws, sampling = run(cone, 6000 if rounded else 2000)
    ess = effective_size(draws[:, 100:])
    set_up = clock.figures()["seconds"] - sampling
    seconds = set_up + sampling * WANTED / ess / cores()
    return {"seconds": seconds, "set_up_seconds": set_up, "ess": ess}


def polytopewalk_side(size: str, radius: float, clock: Clock) -> Figures:
    """Loose limits on the weights' iterations, for speed; credited with all cores, as hopsy is."""
    from polytopewalk.dense import JohnWalk

    cone = credit_cone(size)
    start = 0.9 * sample_cone(cone, 1)[0]
    walk = JohnWalk(r=radius, lim=1e-2, max_iter=10)
    with clock:
        draws = walk.generateCompleteWalk(1_500_000 // len(cone), start, *boxed(cone), seed=0)
    # ArviZ takes a chain that never moved for a perfect one.
    moves = int(np.diff(draws, axis=0).any(axis=1).sum())
    ess = min(effective_size(draws[None]), 1 + moves)
    seconds = clock.figures()["seconds"] * WANTED / ess / cores()
    return {"seconds": seconds, "ess": ess, "acceptance": moves / len(draws)}


def comparisons(size: str) -> list[Comparison]:
    dims = int(size.split("x")[1])
    our_side = partial(ours, size)
    hopsy = partial(partial, hopsy_side, size)
    hopsy_settings = {
        "rounded, coordinate hit-and-run": hopsy(
            "UniformCoordinateHitAndRunProposal", dims**2 // 4, None, True
        ),
        "rounded, billiard": hopsy("BilliardWalkProposal", 2, 5.0, True),
        "unrounded, billiard": hopsy("BilliardWalkProposal", 2, 3.0, False),
    }
    john_settings = {f"r={r}": partial(polytopewalk_side, size, r) for r in (0.1, 0.2, 0.4)}
    conditions = {"ours reaches 4,000 effective samples": lambda ours, _: ours["ess"] >= WANTED}
    return [
        Comparison(
            "cone", peer, our_side, settings, target=target, conditions=conditions, variant=size
        )
        for peer, settings, target in [
            ("hopsy", hopsy_settings, 15),
            ("polytopewalk", john_settings, 1000),
        ]
    ]


COMPARISONS = [comparison for size in SIZES for comparison in comparisons(size)]
