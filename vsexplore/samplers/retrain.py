"""Sample a version space by training fresh models on the evidence (Yan & Zhang 2022, section 6).

The paper does not say that it drops any network. Many misfit a label, so by default each one is
checked, trained on until it fits, and left out of the vote if it never does.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from vsexplore._checks import check_choice, check_count, check_draws, check_flag, check_number
from vsexplore._runtime import in_parallel
from vsexplore.core import Diagnostics, Draws, Evidence, ModelClass, Problem, Rescaling
from vsexplore.errors import VsexploreError
from vsexplore.models.assumed import Preference
from vsexplore.models.classes import CloneClass, ForestClass
from vsexplore.models.modules import ModuleClass
from vsexplore.models.reference import BATCH_SIZE, L2, LEARNING_RATE, MOMENTUM
from vsexplore.samplers.clones.refitting import sample_clones
from vsexplore.samplers.networks import scikit_sgd
from vsexplore.samplers.networks.architecture import Architecture, Network, network_of
from vsexplore.samplers.networks.ensemble import Ensemble, train

MIN_FIT_RATE = 0.5
"""Below this, the models that fit are too select a few to speak for the prior."""


@dataclass(frozen=True)
class Retrain:
    """Trains fresh models on the released labels, and keeps those that fit them.

    Retrained models resemble one another, and linear ones all approach the same optimum. They show
    what an applicant who fits a model would learn; `Posterior` and `Polytope` span the whole
    version space.

    Args:
        n_models: how many models to train for each release.
        vary: `"init"` varies the initial weights and the shuffling, under the reference model's
            recipe. `"hyperparameters"` also draws the four settings below for each model.
        steps: the SGD steps that every model takes.
        max_steps: a model that does not fit yet trains on, up to this many steps in all.
        learning_rate, momentum, l2, batch_size: the (low, high) ranges, drawn from uniformly.
        epochs: in place of `steps` and `max_steps`, train for just this many passes over the rows,
            as scikit-learn's `MLPClassifier(solver="sgd")` does. `l2` is then its `alpha`, and
            `"init"` takes its default settings.
        keep_misfits: models that miss a label vote too, and are not trained on. They are no
            version space, so without a check no release is within kappa.
    """

    n_models: int = 400
    vary: str = "hyperparameters"
    _: KW_ONLY
    steps: int = 1000
    max_steps: int = 20_000
    learning_rate: tuple[float, float] = (0.02, 0.1)
    momentum: tuple[float, float] = (0.8, 0.95)
    l2: tuple[float, float] = (0.0, 2e-4)
    batch_size: tuple[int, int] = (32, 96)
    epochs: int | None = None
    keep_misfits: bool = False

    name: ClassVar[str] = "retraining"
    prefers: ClassVar[Preference] = Preference.RETRAINING

    def __post_init__(self) -> None:
        check_count("n_models", self.n_models)
        check_choice("vary", self.vary, ("hyperparameters", "init"))
        check_count("max_steps", self.max_steps, minimum=check_count("steps", self.steps))
        self._check_range("learning_rate", partial(check_number, above=0))
        self._check_range("momentum", partial(check_number, at_least=0, below=1))
        self._check_range("l2", partial(check_number, at_least=0))
        self._check_range("batch_size", check_count)
        if self.epochs is not None:
            check_count("epochs", self.epochs)
        check_flag("keep_misfits", self.keep_misfits)

    def _check_range(self, name: str, check: Callable[[str, Any], float]) -> None:
        value = getattr(self, name)
        is_pair = isinstance(value, list | tuple) and len(value) == 2
        ends = [check(f"Each end of {name}", end) for end in value] if is_pair else []
        if not is_pair or ends[0] > ends[1]:
            raise VsexploreError(f"{name} must be a range [low, high], not {value!r}.")
        object.__setattr__(self, name, tuple(ends))

    def prior(self, model_class: ModelClass) -> str:
        if clones := self._clones_of(model_class):
            varied = "seeds" if self.vary == "init" else "seeds and hyperparameters"
            return f"refitting {'' if clones is model_class else 'clones '}with random {varied}"
        method = "SGD" if self.epochs is None else f"{self.epochs:,} epochs of scikit-learn's SGD"
        parts = [f"retraining by {method} from random initial weights"]
        if self.vary == "hyperparameters":
            parts.append("with a random learning rate, momentum, L2 penalty and batch size")
        if self.keep_misfits:
            parts.append("keeping the models that miss a label")
        return ", ".join(parts)

    def _clones_of(self, model_class: ModelClass) -> CloneClass | None:
        if self.epochs is not None and isinstance(model_class, ModuleClass):
            raise VsexploreError(
                f"epochs is for plain stacks of layers, as scikit-learn has them, not "
                f"{model_class}. Leave it out, or say model_class=mlp."
            )
        clones = _clones_of(model_class)
        if clones and (self.epochs is not None or self.keep_misfits):
            raise VsexploreError(
                f"epochs and keep_misfits are for networks and linear models, not {clones}. Leave "
                "them out, or say model_class=mlp."
            )
        return clones

    def sample(self, problem: Problem, seed: int) -> Draws:
        if clones := self._clones_of(problem.model_class):
            cloning = replace(problem, model_class=clones)
            return sample_clones(cloning, self.n_models, self.vary, seed)

        n_tried = max(1, round(self.n_models * problem.effort))
        architecture = network_of(problem)
        check_draws(n_tried, architecture.n_parameters)
        dims = problem.evidence.points.shape[1]
        rescale = Rescaling(np.zeros(dims), np.ones(dims))
        if self.epochs is None and isinstance(architecture, Architecture):
            rescale = _rescaling(problem.evidence.points, may_shift=architecture.bias)
        evidence = replace(problem.evidence, points=rescale.of(problem.evidence.points))
        rng = np.random.default_rng(seed)
        ensemble = self._fresh_ensemble(architecture, n_tried, rng, problem.device)
        seeds = rng.integers(2**62, size=n_tried)

        # Every member has its own seed, so the split into blocks changes no result.
        n_blocks = min(n_tried, torch.get_num_threads()) if problem.device.type == "cpu" else 1
        trainer = self._train_once if self.keep_misfits or self.epochs else self._train_to_fit
        blocks = in_parallel(
            lambda block: trainer(ensemble.subset(block), seeds[block], evidence),
            np.array_split(np.arange(n_tried), n_blocks),
        )
        voters = torch.cat([parameters for parameters, _ in blocks])
        diagnostics = Diagnostics(
            n_draws=len(voters),
            ess=float(len(voters)),
            fit_rate=sum(n_fitted for _, n_fitted in blocks) / n_tried,
            problem=self._shortfall(len(voters), n_tried, evidence),
        )

        def module(draw: int) -> nn.Module:
            own = architecture.module(voters[draw])
            return nn.Sequential(rescale, own) if isinstance(architecture, Architecture) else own

        return Draws(
            lambda points: architecture.accepts(voters, rescale.of(points)),
            diagnostics,
            scores=lambda points: architecture.score_points(voters, rescale.of(points)),
            module=module,
        )

    def _fresh_ensemble(
        self, architecture: Network, size: int, rng: np.random.Generator, device: torch.device
    ) -> Ensemble:
        if self.vary == "init":
            recipe = (
                scikit_sgd.DEFAULTS if self.epochs else (LEARNING_RATE, MOMENTUM, L2, BATCH_SIZE)
            )
            rates, batch_sizes = np.tile(recipe[:3], (size, 1)), np.full(size, recipe[3])
        else:
            low, high = np.transpose([self.learning_rate, self.momentum, self.l2])
            rates = rng.uniform(low, high, (size, 3))
            batch_sizes = rng.integers(*self.batch_size, size=size, endpoint=True)
        on_device = torch.tensor(rates, dtype=torch.float32, device=device)
        fresh = scikit_sgd.fresh if self.epochs else Ensemble.fresh
        return fresh(architecture, on_device, batch_sizes, rng)

    def _train_once(
        self, ensemble: Ensemble, seeds: np.ndarray, evidence: Evidence
    ) -> tuple[Tensor, int]:
        """The parameters of the members that vote, in their own order, and how many fit."""
        inputs, targets = _as_tensors(evidence, ensemble)
        if self.epochs is None:
            train(ensemble, inputs, targets, self.steps, seeds)
        else:
            scikit_sgd.train(ensemble, inputs, targets, self.epochs, seeds)
        finite = _finite(ensemble)
        fits = finite & _fits(ensemble, evidence)
        return ensemble.parameters[finite if self.keep_misfits else fits], int(fits.sum())

    def _train_to_fit(
        self, ensemble: Ensemble, seeds: np.ndarray, evidence: Evidence
    ) -> tuple[Tensor, int]:
        """As `_train_once`, but members train on until they fit."""
        parameters = ensemble.parameters
        inputs, targets = _as_tensors(evidence, ensemble)
        passed = np.zeros(len(ensemble), dtype=bool)
        waiting = np.arange(len(ensemble))
        # Checking takes a pass over all rows, so a long table is checked less often.
        between_checks = max(50, len(inputs) // 100)
        done = 0
        while len(waiting) and done < self.max_steps:
            steps = min(between_checks, self.max_steps - done) if done else self.steps
            train(ensemble, inputs, targets, steps, seeds[waiting] + done)
            done += steps
            finite = _finite(ensemble)
            fits = finite & _fits(ensemble, evidence)
            passed[waiting[fits]] = True
            parameters[waiting[fits]] = ensemble.parameters[fits]
            stragglers = np.flatnonzero(finite & ~fits)
            ensemble, waiting = ensemble.subset(stragglers), waiting[stragglers]
        return parameters[passed], int(passed.sum())

    def _shortfall(self, n_voters: int, n_tried: int, evidence: Evidence) -> str:
        if n_voters >= MIN_FIT_RATE * n_tried:
            return ""
        if self.keep_misfits:
            return (
                f"{n_tried - n_voters:,} of {n_tried:,} retrained models diverged. Lower the "
                "sampler's learning_rate, or give columns of like size."
            )
        limit = f"{self.epochs:,} epochs" if self.epochs else f"{self.max_steps:,} steps"
        setting = "epochs" if self.epochs else "max_steps"
        remedy = "raise the augmentation's tolerance, " if evidence.n_tolerated else ""
        return (
            f"Only {n_voters:,} of {n_tried:,} retrained models fitted the released labels within "
            f"{limit}. Raise the sampler's {setting}, {remedy}or assume a larger model class."
        )


def _clones_of(model_class: ModelClass) -> CloneClass | None:
    if not isinstance(model_class, ForestClass):
        return model_class if isinstance(model_class, CloneClass) else None
    if model_class.clones is None:
        raise VsexploreError(
            f"Retraining cannot draw {model_class}. Use sampler=forest, or model_class=clones."
        )
    return model_class.clones


def _rescaling(points: np.ndarray, may_shift: bool) -> Rescaling:
    """Moves each column just far enough to be roughly standard, as SGD needs.

    Standardised features hardly move. The first layer could absorb the change, so the model class
    stays the same.
    """
    if not len(points):
        return Rescaling(np.zeros(points.shape[1]), np.ones(points.shape[1]))
    mean = points.mean(axis=0) * may_shift
    spread = np.sqrt(np.square(points - mean).mean(axis=0))
    varies = spread > 1e-9 * np.abs(points).max(axis=0)
    spread = np.where(varies, spread, 1)
    unit = spread / spread.clip(1, 4)
    origin = mean - mean.clip(-unit, unit)
    return Rescaling(origin, unit)


def _as_tensors(evidence: Evidence, ensemble: Ensemble) -> tuple[Tensor, Tensor]:
    inputs = ensemble.architecture.inputs(evidence.points, ensemble.parameters.device)
    return inputs, inputs.new_tensor(evidence.favourable)


def _finite(ensemble: Ensemble) -> np.ndarray:
    """(members,) bool: who has not diverged."""
    return ensemble.parameters.square().sum(1).isfinite().cpu().numpy()


def _fits(ensemble: Ensemble, evidence: Evidence) -> np.ndarray:
    """(members,) bool: who labels the evidence as closely as it asks."""

    def misfits(rows: np.ndarray) -> np.ndarray:
        count = np.zeros(len(ensemble), dtype=np.int64)
        for start in range(0, len(rows), 8192):
            chunk = rows[start : start + 8192]
            votes = ensemble.architecture.accepts(ensemble.parameters, evidence.points[chunk])
            count += (votes != evidence.favourable[chunk, None]).sum(0, dtype=np.uint16)
        return count

    n_exact = len(evidence.points) - evidence.n_tolerated
    fits = misfits(np.arange(n_exact)) == 0
    n_misfits = np.zeros(len(ensemble), dtype=np.int64)
    for label in (False, True):
        rows = n_exact + np.flatnonzero(evidence.favourable[n_exact:] == label)
        count = misfits(rows)
        # Otherwise a model could ignore a rare class, and so seem to have learnt no boundary.
        fits &= count <= max(0.5, evidence.tolerance) * len(rows)
        n_misfits += count
    return fits & (n_misfits / max(1, evidence.n_tolerated) <= evidence.tolerance)
