"""4,000 effective samples of a cone. `seconds` is sampling alone, and set-up is shown beside it.

One estimator judges all sides: ArviZ's, on the coordinates of the directions and their centred
squares, whichever is worst. Each side samples for a while, and its time is scaled to 4,000. A peer
runs one chain, starts from a draw of ours for free, and is credited with a perfect speed-up on all
cores. Ours runs on one.

A standard normal vector in the cone has our distribution of directions. The uniform walks cannot
cut a cone by a ball, so they get a box, which is another distribution.
"""

import statistics
import time
import warnings
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import torch

from benchmarks.harness import Clock, Comparison, Figures, cores, standardised
from vsexplore.data.datasets import bundled_clients, credit_default
from vsexplore.samplers.linear import cone as sampler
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


def directions_of(draws: np.ndarray) -> np.ndarray:
    return draws / np.linalg.norm(draws, axis=-1, keepdims=True)


def mixing(draws: np.ndarray) -> dict[str, float]:
    """Of draws (length, d) in the order of their walk. R-hat compares the run's four quarters."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        import arviz

    centred = directions_of(draws) - directions_of(draws).mean(axis=0)
    halves = np.r_[centred.T, centred.T**2][:, : len(draws) // 2 * 2].reshape(
        -1, 2, len(draws) // 2
    )
    return {
        "ess": min(arviz.ess(each, method="mean") for each in halves),
        "rhat": np.max([arviz.rhat(each, method="split") for each in halves]),
    }


def scaled(draws: np.ndarray, set_up: float, clock: Clock) -> dict[str, float]:
    """A peer's figures, where the clock holds its sampling."""
    found = mixing(draws)
    seconds = clock.figures()["seconds"] * WANTED / found["ess"] / cores()
    return {"seconds": seconds, "set_up_seconds": set_up, **found}


def ours(size: str, clock: Clock, *, in_torch: bool = False) -> Figures:
    rows = credit_cone(size)
    sampler.sample_cone(rows[:50], 100)
    warm_up, set_ups, runs = sampler.warm_up, [], []

    def timed_warm_up(*arguments: Any) -> Any:
        began = time.perf_counter()
        start = warm_up(*arguments)
        set_ups.append(time.perf_counter() - began)
        return start

    for seed in range(9):
        # As `sample_cone`, but for its shuffle, which would hide any correlation.
        with mock.patch.object(sampler, "warm_up", timed_warm_up), clock:
            draws, *_ = sampler.draw_directions(
                Cone.polyhedral(torch.tensor(rows)), OUR_DRAWS, seed, in_torch=in_torch
            )
        runs.append(mixing(draws.numpy()))
    set_up, ess = statistics.median(set_ups), statistics.median(run["ess"] for run in runs)
    return {
        "seconds": (clock.figures()["seconds"] - set_up) * WANTED / ess,
        "set_up_seconds": set_up,
        "ess": ess,
        "rhat": max(run["rhat"] for run in runs),
    }


def hopsy_gaussian(size: str, rotated: bool, clock: Clock) -> Figures:
    """Its Gibbs sampler moves along the axes, so it gains much from being given the cone's own."""
    import hopsy

    cone = credit_cone(size)
    dims, reference = cone.shape[1], sampler.sample_cone(cone, WANTED)
    axes = np.linalg.eigh(reference.T @ reference)[1] if rotated else np.eye(dims)
    began = time.perf_counter()
    normal = hopsy.Gaussian(np.zeros(dims), np.eye(dims))
    chain = hopsy.MarkovChain(
        hopsy.Problem(-cone @ axes, np.zeros(len(cone)), normal),
        hopsy.TruncatedGaussianProposal,
        starting_point=reference[0] @ axes * dims**0.5,
    )
    set_up = time.perf_counter() - began
    with clock:
        _, draws = hopsy.sample(chain, hopsy.RandomNumberGenerator(0), 4000, thinning=5)
    figures = scaled(draws[0] @ axes.T, set_up, clock)
    gaps = (directions_of(draws[0] @ axes.T).mean(0) - reference.mean(0)) / reference.std(0)
    return figures | {"largest_z": abs(gaps).max() / (1 / figures["ess"] + 1 / WANTED) ** 0.5}


def tmg_hmc(size: str, clock: Clock) -> Figures:
    """Too slow to judge, so each of a few short paths is credited as an independent draw."""
    from tmg_hmc import TMGSampler

    cone = credit_cone(size)
    dims, start, n_draws = cone.shape[1], sampler.sample_cone(cone, 1)[0], 4
    began = time.perf_counter()
    peer = TMGSampler(np.zeros(dims), np.eye(dims), T=np.pi / 16)  # an eighth of its default
    for wall in cone:
        peer.add_constraint(f=wall, sparse=False)
    set_up = time.perf_counter() - began
    with clock:
        peer.sample(start * dims**0.5, n_draws, burn_in=0)
    seconds = clock.figures()["seconds"] * WANTED / n_draws / cores()
    return {"seconds": seconds, "set_up_seconds": set_up, "lower_bound": True}


def hopsy_box(size: str, clock: Clock) -> Figures:
    """The faster of its two walks, after one rounding.

    That skips `simplify`, whose linear programme for each constraint costs more than it saves.
    """
    import hopsy

    cone = credit_cone(size)
    dims = cone.shape[1]
    hopsy.round(hopsy.Problem(*boxed(np.eye(3))), simplify=False)
    began = time.perf_counter()
    problem = hopsy.round(hopsy.Problem(*boxed(cone)), simplify=False)
    set_up = time.perf_counter() - began

    def walk(proposal: type, thinning: int, stepsize: float | None, own: Clock) -> Figures:
        # Rounding centres the polytope on the origin.
        chain = hopsy.MarkovChain(problem, proposal, starting_point=np.zeros(dims))
        if stepsize is not None:
            chain.proposal.stepsize = stepsize
        with own:
            _, draws = hopsy.sample(chain, hopsy.RandomNumberGenerator(0), 4000, thinning=thinning)
        return scaled(draws[0, 100:], set_up, own) | {"billiard": stepsize is not None}

    walks = [(hopsy.UniformCoordinateHitAndRunProposal, dims**2 // 4, None)]
    walks += [(hopsy.BilliardWalkProposal, 2, stepsize) for stepsize in (2.0, 5.0, 10.0)]
    with clock:
        return min((walk(*each, Clock()) for each in walks), key=lambda run: run["seconds"])


def polytopewalk(size: str, radius: float, clock: Clock) -> Figures:
    """With loose limits on the weights' iterations, for speed."""
    from polytopewalk.dense import JohnWalk

    cone = credit_cone(size)
    start = 0.9 * sampler.sample_cone(cone, 1)[0]
    walk = JohnWalk(r=radius, lim=1e-2, max_iter=10)
    with clock:
        draws = walk.generateCompleteWalk(1_500_000 // len(cone), start, *boxed(cone), seed=0)
    return scaled(draws, 0, clock)


def against_peers(size: str) -> list[Comparison]:
    compare = partial(Comparison, "cone", ours=partial(ours, size), target=2, variant=size)
    axes = {"the cone's axes": True, "the table's axes": False}
    gaussian = compare(
        "hopsy_gaussian",
        peer_settings={name: partial(hopsy_gaussian, size, x) for name, x in axes.items()},
        conditions={"the same mean direction": lambda _, peer: peer["largest_z"] < 4.5},
    )
    in_torch = partial(ours, size, in_torch=True)
    return [
        gaussian,
        replace(gaussian, ours=in_torch, target=1, variant=f"{size}, in torch"),
        compare("tmg_hmc", peer_settings={"T=pi/16": partial(tmg_hmc, size)}),
        compare("hopsy_box", peer_settings={"rounded": partial(hopsy_box, size)}, target=3),
        compare(
            "polytopewalk",
            peer_settings={f"r={r}": partial(polytopewalk, size, r) for r in (0.1, 0.2, 0.4)},
        ),
    ]


COMPARISONS = [comparison for size in SIZES for comparison in against_peers(size)]
