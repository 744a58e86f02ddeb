"""1,000 effective networks that fit 300 credit explanations, on one core. The stack, 11-32-1, takes
the compiled kernels. The module, with two layers of 32 GELUs and a skip, goes through `torch.func`.

Both sides follow the same soft-walled density from the same warm chains: the peer is handed the
softness, rows and step that our warm-up found. Only states that fit every label count. ArviZ
judges both, by the median effective sample size of the votes on rows where networks disagree.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

import vsexplore as vs
from benchmarks.harness import Clock, Comparison, Figures, credit_rows, in_jax, reference_network
from vsexplore.binding.population import bind
from vsexplore.data.datasets import credit_default
from vsexplore.explain.kmedoids import KMedoids
from vsexplore.samplers.networks.architecture import Architecture, Network
from vsexplore.samplers.networks.hmc import Chains
from vsexplore.samplers.networks.module import ModuleArchitecture
from vsexplore.samplers.networks.penalty import LabelPenalty

WANTED = 1000
ROWS, CHAINS, WATCHED = 300, 12, 64
OUR_PATHS = {"stack": 300, "module": 100}
# The best of a search over step, path and vectorisation. NUTS is over ten times slower here.
SETTINGS = {
    "hmc": {"stride": 1.2, "duration": 0.3, "length": 500, "thinning": 1, "block": 1},
    "ghmc": {"stride": 1.35, "duration": 0.7, "length": 1500, "thinning": 12, "block": CHAINS},
}


class Skipping(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second, self.last = nn.Linear(11, 32), nn.Linear(32, 32), nn.Linear(32, 1)

    def forward(self, rows: Tensor) -> Tensor:
        hidden = gelu(self.first(rows))
        return self.last(hidden + gelu(self.second(hidden)))


def network(kind: str) -> Network:
    if kind == "stack":
        return Architecture((11, 32, 1))
    model = vs.wrap(Skipping(), favourable=1, output="logit")
    population = bind(model, credit_rows(), vs.FeatureSpace())
    return ModuleArchitecture(population.model_class, torch.device("cpu"))


def warm_chains(kind: str) -> tuple[Chains, LabelPenalty]:
    """Tuned chains, and the penalty of all the labels."""
    torch.set_num_threads(1)
    dataset, rows = credit_default(), credit_rows()
    shown = KMedoids(ROWS).select(rows, 0)
    signs = np.where(reference_network(dataset).margin(dataset.X.iloc[shown]) >= 0, 1, -1)
    points, scale = torch.tensor(rows[shown]).float(), torch.tensor(signs).float()
    labels = LabelPenalty(network(kind), points, scale)
    chains = Chains(labels, CHAINS, seed=0)
    assert chains.warm_up(np.inf)
    return chains, labels


def judged(states: Tensor, labels: LabelPenalty, warm: Tensor, clock: Clock) -> Figures:
    """Of states (chains, length, parameters). The `warm` networks choose the rows to watch."""
    import arviz

    rows, networks = credit_rows(), states.flatten(0, 1)
    disputed = np.flatnonzero(abs(labels.architecture.accepts(warm, rows).mean(1) - 0.5) < 0.3)
    votes = labels.architecture.accepts(networks, rows[disputed[:WATCHED]])
    fits = (labels.clearances(networks) > 0).all(1).numpy()
    rho = votes[:, fits].mean(1)
    # A mean over the states that fit errs as the mean of these does.
    errors = ((votes - rho[:, None]) * fits / fits.mean()).reshape(-1, *states.shape[:2])
    ess = np.median(rho * (1 - rho) / np.array([arviz.mcse(each).item() for each in errors]) ** 2)
    return {
        "seconds": clock.figures()["seconds"] * WANTED / ess,
        "ess": ess,
        "rhat": max(arviz.rhat(each, method="split") for each in errors),
        "fit_rate": fits.mean(),
        "mean_vote": rho.mean(),
    }


def ours(kind: str, clock: Clock) -> Figures:
    chains, labels = warm_chains(kind)
    warm = chains.position
    with clock:
        visits = [chains.advance() for _ in range(OUR_PATHS[kind])]
    return judged(torch.cat([visit.states for visit in visits], 1), labels, warm, clock)


def blackjax(
    kind: str, clock: Clock, *, method: str, stride: float, duration: float, **options: int
) -> Figures:
    """`stride` multiplies our step. A path lasts for `duration`, where ours average 1."""
    chains, labels = warm_chains(kind)
    penalty, softness, warm = chains._pushing, chains._softness, chains.position
    step = stride * chains._stride * softness
    trials = torch.cat([warm, penalty.prior_draws(CHAINS, torch.Generator().manual_seed(0))])
    found = in_jax(
        "posterior",
        points=penalty.points,
        scale=penalty.scale,
        variance=penalty.variance,
        softness=softness,
        starts=warm,
        trials=trials,
        kind=kind,
        method=method,
        step=step,
        n_steps=round(duration / step),
        **options,
    )
    clock.record(*found["seconds"])
    energy = (trials.square() / penalty.variance).sum(1) / 2 + penalty.push(trials)[0] / softness**2
    return {
        **judged(torch.from_numpy(found["states"]), labels, warm, clock),
        "acceptance": found["acceptance"],
        "density_error": abs(found["log_density"] / -energy.numpy() - 1).max(),
    }


COMPARISONS = [
    Comparison(
        "posterior",
        "blackjax",
        partial(ours, kind),
        {name: partial(blackjax, kind, method=name, **x) for name, x in SETTINGS.items()},
        target=target,
        variant=kind,
        conditions={
            "the same log-density": lambda _, peer: peer["density_error"] < 1e-4,
            "the same mean vote, to 0.03": lambda ours, peer: (
                abs(ours["mean_vote"] - peer["mean_vote"]) < 0.03
            ),
        },
    )
    for kind, target in (("stack", 5), ("module", 1))
]
