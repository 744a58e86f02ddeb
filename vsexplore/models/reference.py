"""Reference models, trained here for the named data sets. Each takes rows in original units."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from vsexplore._cache import NO_CACHE, Arrays, Cache
from vsexplore._checks import check_count, check_flag, listing
from vsexplore._runtime import CPU, child_seed, single_threaded, torch_generator
from vsexplore.adapters.linear import LinearModel
from vsexplore.adapters.pytorch import dense_network
from vsexplore.adapters.wrapping.wrapped import Wrapped, wrap
from vsexplore.core import Model, ModelClass
from vsexplore.data.datasets import Dataset
from vsexplore.errors import VsexploreError
from vsexplore.models.classes import LinearClass, NetworkClass
from vsexplore.tables.frames import as_numbers

# The reference network's recipe. Retraining's ranges hold these values.
LEARNING_RATE = 0.05
MOMENTUM = 0.9
L2 = 1e-4
BATCH_SIZE = 64

_HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Training:
    """Standardised training rows."""

    points: np.ndarray
    favourable: np.ndarray
    weights: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    columns: list[str]
    device: torch.device

    def unscaled(self, weight: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A layer (outputs, inputs) on standardised rows as one on rows in original units."""
        return weight / self.spread, bias - (weight / self.spread) @ self.mean


class Reference:
    """A recipe for a model."""

    @property
    def model_class(self) -> ModelClass | None:
        """The class that the model will belong to, if that is known before it is trained."""
        return None

    def fit(self, training: Training, seed: int, cache: Cache) -> Model:
        raise NotImplementedError


@dataclass(frozen=True)
class MLP(Reference):
    """A ReLU network trained by SGD with a learning rate that decays to zero."""

    hidden: Sequence[int] = (32,)
    steps: int = 6000

    def __post_init__(self) -> None:
        object.__setattr__(self, "hidden", NetworkClass(self.hidden).hidden)  # type: ignore[arg-type]
        check_count("steps", self.steps)

    @property
    def model_class(self) -> ModelClass:
        return NetworkClass(tuple(self.hidden))

    def __str__(self) -> str:
        return f"MLP (hidden units: {listing(self.hidden)})"

    def fit(self, training: Training, seed: int, cache: Cache) -> Model:
        key = (self, training, seed)
        state = cache.arrays("model", key, lambda: self._train(training, seed))
        state["0.weight"], state["0.bias"] = training.unscaled(state["0.weight"], state["0.bias"])
        network = dense_network([len(training.columns), *self.hidden, 1]).double()
        network.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
        return wrap(network, favourable=1, output="logit", columns=training.columns)

    def _train(self, training: Training, seed: int) -> Arrays:
        generator = torch_generator(seed)
        network = dense_network([len(training.columns), *self.hidden, 1])
        for layer in list(network)[::2]:
            for parameter in layer.parameters():
                bound = layer.get_parameter("weight").shape[1] ** -0.5
                nn.init.uniform_(parameter, -bound, bound, generator=generator)
        network.to(training.device)
        points, labels, weights = (
            torch.tensor(values, dtype=torch.float32, device=training.device)
            for values in (training.points, training.favourable, training.weights)
        )
        batches = torch.randint(len(points), (self.steps, BATCH_SIZE), generator=generator)
        with single_threaded():
            _descend(network, points, labels, weights, batches.to(training.device))
        return {name: value.double().cpu().numpy() for name, value in network.state_dict().items()}


@torch.no_grad()
def _descend(
    network: nn.Sequential, points: Tensor, labels: Tensor, weights: Tensor, batches: Tensor
) -> None:
    """SGD on the weighted logistic loss, in place. Autograd takes three times as long."""
    parameters = list(network.parameters())
    values = nn.utils.parameters_to_vector(parameters)
    nn.utils.vector_to_parameters(values, parameters)  # they are now views, so one update serves
    layers = list(zip(parameters[::2], parameters[1::2], strict=True))
    velocity = torch.zeros_like(values)
    steps = zip(batches, labels[batches, None], weights[batches, None], strict=True)
    for step, (batch, label, weight) in enumerate(steps):
        inputs = [points.index_select(0, batch)]
        for matrix, bias in layers[:-1]:
            inputs.append(nn.functional.linear(inputs[-1], matrix, bias).relu_())
        slopes = nn.functional.linear(inputs[-1], *layers[-1]).sigmoid_().sub_(label).mul_(weight)
        slopes.div_(batches.shape[1])
        gradient: list[Tensor] = []
        for depth in reversed(range(len(layers))):
            gradient[:0] = slopes.T.mm(inputs[depth]).view(-1), slopes.sum(0)
            if depth:
                slopes = slopes.mm(layers[depth][0]).mul_(inputs[depth].sign())
        velocity.mul_(MOMENTUM).add_(torch.cat(gradient).add_(values, alpha=L2))
        values.sub_(velocity, alpha=LEARNING_RATE * (1 - step / len(batches)))


@dataclass(frozen=True)
class _Linear(Reference):
    bias: bool = True
    """Without one, the model passes through the table's origin, so no column is centred."""

    def __post_init__(self) -> None:
        check_flag("bias", self.bias)

    def estimator(self) -> Any:
        raise NotImplementedError

    @property
    def model_class(self) -> ModelClass:
        return LinearClass(self.bias)

    def fit(self, training: Training, seed: int, cache: Cache) -> Model:
        def train() -> Arrays:
            points = training.points + (0 if self.bias else training.mean / training.spread)
            estimator = self.estimator().set_params(fit_intercept=self.bias)
            fitted = estimator.fit(points, training.favourable, training.weights)
            return {"weight": fitted.coef_, "bias": np.atleast_1d(fitted.intercept_)}

        state = cache.arrays("model", (self, training), train)
        weight, bias = training.unscaled(state["weight"], state["bias"])
        weights = dict(zip(training.columns, weight[0], strict=True))
        return LinearModel(weights, bias[0] if self.bias else None)


@dataclass(frozen=True)
class Logistic(_Linear):
    def estimator(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(tol=1e-8, max_iter=1000)

    def __str__(self) -> str:
        return "logistic regression" if self.bias else "logistic regression without a bias"


@dataclass(frozen=True)
class SVM(_Linear):
    """A linear support vector machine with the squared hinge loss."""

    def estimator(self) -> Any:
        from sklearn.svm import LinearSVC

        return LinearSVC(dual=False, random_state=0)

    def __str__(self) -> str:
        return "linear SVM" if self.bias else "linear SVM without a bias"


@dataclass(frozen=True)
class Tree(Reference):
    max_depth: int = 5

    def __post_init__(self) -> None:
        check_count("max_depth", self.max_depth)

    def __str__(self) -> str:
        return f"decision tree of depth {self.max_depth}"

    def fit(self, training: Training, seed: int, cache: Cache) -> Model:
        from sklearn.tree import DecisionTreeClassifier

        rows = pd.DataFrame(
            training.points * training.spread + training.mean, columns=training.columns
        )
        tree = DecisionTreeClassifier(max_depth=self.max_depth, random_state=seed % 2**32)
        return wrap(tree.fit(rows, training.favourable.astype(int), training.weights), favourable=1)


def as_file(model: Model) -> tuple[str, bytes]:
    """The ending and the content of a file from which `model=file` reads a reference model."""
    if isinstance(model, LinearModel):
        bias = torch.tensor([model.bias or 0.0], dtype=torch.float64)
        state = {"0.weight": torch.tensor(model.weights[None]), "0.bias": bias}
    elif isinstance(model, Wrapped) and isinstance(model.estimator, nn.Module):
        state = model.estimator.state_dict()
    else:
        import skops.io

        assert isinstance(model, Wrapped)
        return ".skops", skops.io.dumps(model.estimator)
    content = io.BytesIO()
    torch.save(state, content)
    return ".pt", content.getvalue()


def fit_reference(
    recipe: Reference,
    dataset: Dataset,
    seed: int = 0,
    cache: Cache = NO_CACHE,
    device: torch.device = CPU,
) -> tuple[Model, dict[str, float]]:
    """Train on four fifths of the rows. Returns the model and its accuracy and AUC on the rest."""
    from sklearn.metrics import roc_auc_score

    if dataset.outcome is None:
        raise VsexploreError(
            "A reference model is trained on outcomes, and this table names none. Study your own "
            "model with model=file or model=scores, or name the 0/1 column with data.outcome=NAME."
        )
    values = as_numbers(dataset.X, "A reference model")
    if np.isnan(values).any():
        gaps = listing(dataset.X.columns[np.isnan(values).any(axis=0)])
        raise VsexploreError(
            f"A reference model takes no missing values, but {gaps} has some. Fill them."
        )
    favourable = dataset.outcome.to_numpy() == 0
    order = np.random.default_rng(child_seed(seed, "split")).permutation(len(values))
    held_out, train = np.split(order, [int(_HELD_OUT_SHARE * len(order))])
    if any(len(set(favourable[part])) < 2 for part in (held_out, train)):
        raise VsexploreError("There are too few rows of one outcome to train and test a model on.")

    share = np.where(favourable[train], favourable[train].mean(), 1 - favourable[train].mean())
    weights = 0.5 / share if dataset.balanced else np.ones(len(train))
    mean, spread = values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
    points = (values[train] - mean) / spread
    training = Training(
        points, favourable[train], weights, mean, spread, list(dataset.X.columns), device
    )
    model = recipe.fit(training, child_seed(seed, "reference"), cache)

    margin = model.margin(dataset.X.iloc[held_out])
    accuracy = float(np.mean((margin >= 0) == favourable[held_out]))
    return model, {"accuracy": accuracy, "auc": float(roc_auc_score(favourable[held_out], margin))}
