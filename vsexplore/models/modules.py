"""A user's own torch module as a class of models: its forward pass, with any weights."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from vsexplore._checks import listing
from vsexplore.adapters.base import users_code
from vsexplore.adapters.wrapping.wrapped import Wrapped
from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.tables.frames import thinned

_TRIAL_ROWS = 64
_ACTIVATE = {"relu": torch.relu, "tanh": torch.tanh, "sigmoid": torch.sigmoid}


@dataclass(frozen=True, eq=False)
class ModuleClass:
    """The module with each layer's weights and biases drawn afresh. Its other parameters and its
    buffers, such as those of a normalisation, keep their values."""

    model: Wrapped = field(repr=False)
    encoding: Encoding = field(repr=False)
    scales_itself: bool
    """It changes the rows before its first layer, so it is given them in original units."""
    is_rescaling: bool
    """Its first layer gets each column, at most shifted and scaled."""
    width: int
    """The most values that it holds for one row at a time."""

    sampler: ClassVar[str] = "hyperparameters"
    check: ClassVar[str | None] = "posterior"

    @classmethod
    def of(cls, model: Wrapped, rows: pd.DataFrame, encoding: Encoding) -> "ModuleClass | None":
        """None unless the model is a module with layers and a score. TorchScript cannot be called
        with other weights."""
        module = model.estimator
        is_open = isinstance(module, nn.Module) and not isinstance(module, torch.jit.ScriptModule)
        if not (is_open and model.output != "label" and any(_fan_ins(module))):
            return None
        inputs = _trial_inputs(model, rows)
        seen = _watch(module, inputs)
        first = seen.first_input
        is_alike = first is not None and first.numel() == inputs.numel()
        given = first.reshape(inputs.shape).double() if first is not None and is_alike else None
        return cls(
            model,
            encoding,
            scales_itself=given is None or not torch.allclose(given, inputs, equal_nan=True),
            is_rescaling=given is not None and _is_rescaled(given, inputs),
            width=math.ceil(seen.most_values / len(inputs)),
        )

    @property
    def fan_ins(self) -> dict[str, int]:
        """For each parameter that is drawn, the number of inputs to a unit of its layer."""
        return dict(_fan_ins(self.model.estimator))

    @property
    def is_deep(self) -> bool:
        """Whether it has several layers, and so can bend even if today's weights do not."""
        return sum(self.model.estimator.get_parameter(x).ndim > 1 for x in self.fan_ins) > 1

    @property
    def device(self) -> torch.device:
        return next(self.model.estimator.parameters()).device

    def copy(self) -> nn.Module:
        """A module of our own, with no dropout, that gives one score a row."""
        favourable = self.model.classes.index(self.model.favourable)
        gives_chances = self.model.output == "probability"
        scorer = Scorer(deepcopy(self.model.estimator), favourable, gives_chances=gives_chances)
        return scorer.eval().requires_grad_(False)

    def inputs(self, points: np.ndarray) -> np.ndarray:
        """What the module is given for points in the prior's coordinates."""
        rows = self.encoding.decode(points)
        for feature in () if self.scales_itself else self.encoding.features:
            if isinstance(feature, Numeric):
                rows[feature.name] = (rows[feature.name] - feature.offset) / feature.unit
            elif feature.width == 0:
                rows[feature.name] = 0.0  # The class must ignore what the model does.
        return np.asarray(self.model.input(rows))

    def is_plain_stack(self, rows: pd.DataFrame) -> bool:
        """Whether dense layers, with one activation that the kernels know, are all that it runs."""
        inputs = _trial_inputs(self.model, rows)
        layers = self.model.adapter.layers(inputs.numpy())
        if not (self.is_rescaling and layers and layers.activation):
            return False
        dense = [
            (torch.from_numpy(weight), torch.from_numpy(bias))
            for weight, bias in zip(layers.weights, layers.biases, strict=True)
        ]
        sizes = {name: x.numel() for name, x in self.model.estimator.named_parameters()}
        n_dense = sum(weight.numel() + bias.numel() for weight, bias in dense)
        first = _watch(self.model.estimator, inputs).first_input
        if first is None or n_dense != sum(sizes[name] for name in self.fan_ins):
            return False
        values = first.reshape(inputs.shape).double()
        for depth, (weight, bias) in enumerate(dense):
            if values.shape[1] != weight.shape[1]:
                return False
            values = (_ACTIVATE[layers.activation](values) if depth else values) @ weight.T + bias
        outputs = torch.from_numpy(self.model.adapter.outputs(inputs.numpy())).double()
        return values.shape[1] <= 2 and _ends_alike(values, outputs.reshape(len(values), -1))

    def __str__(self) -> str:
        held = [x for x, _ in self.model.estimator.named_parameters() if x not in self.fan_ins]
        name = f"networks like the model's own module ({self.model.adapter.facts.name})"
        return f"{name}, with {listing(held)} as they are" if held else name


class Scorer(nn.Module):
    """From a module's outputs to one score a row, which is at least 0 where it is favourable."""

    def __init__(self, module: nn.Module, favourable: int, *, gives_chances: bool) -> None:
        super().__init__()
        self.module, self.favourable, self.gives_chances = module, favourable, gives_chances

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = self.module(inputs).reshape(len(inputs), -1)
        outputs = outputs.logit(1e-6) if self.gives_chances else outputs
        if outputs.shape[1] == 1:
            return outputs[:, 0] if self.favourable else -outputs[:, 0]
        others = torch.cat([outputs[:, : self.favourable], outputs[:, self.favourable + 1 :]], 1)
        return outputs[:, self.favourable] - others.amax(1)


def _fan_ins(module: nn.Module) -> Iterator[tuple[str, int]]:
    """A weight is a parameter with two or more axes, and its bias has the same name otherwise."""
    parameters = dict(module.named_parameters())
    for name in parameters:
        path, dot, own_name = name.rpartition(".")
        layer = module.get_submodule(path)
        weight = parameters.get(path + dot + own_name.replace("bias", "weight"))
        if isinstance(layer, nn.Embedding):
            yield name, 1  # Its input is one-hot.
        elif weight is not None and weight.ndim > 1 and not isinstance(layer, nn.LayerNorm):
            yield name, weight[0].numel()


def _trial_inputs(model: Wrapped, rows: pd.DataFrame) -> Tensor:
    return torch.tensor(np.asarray(model.input(thinned(rows, _TRIAL_ROWS))), dtype=torch.float64)


class _Watcher(TorchFunctionMode):
    """Notes what the first layer is given, and the largest tensor that is made."""

    def __init__(self, weights: list[Tensor]) -> None:
        super().__init__()
        self._weights = {id(weight) for weight in weights}
        self.first_input: Tensor | None = None
        self.most_values = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = [x for each in args for x in (each if isinstance(each, list) else [each])]
        if self.first_input is None and any(id(each) in self._weights for each in given[1:]):
            self.first_input = given[0].clone().cpu() if torch.is_tensor(given[0]) else None
        result = func(*args, **(kwargs or {}))
        if torch.is_tensor(result):
            self.most_values = max(self.most_values, result.numel())
        return result


def _watch(module: nn.Module, inputs: Tensor) -> _Watcher:
    module = deepcopy(module).eval()
    weights: list[Tensor] = [module.get_parameter(name) for name, _ in _fan_ins(module)]
    inputs, watcher = inputs.to(weights[0], copy=True), _Watcher(weights)
    with users_code(type(module).__name__, inputs), torch.no_grad(), watcher:
        module(inputs)
    return watcher


def _is_rescaled(given: Tensor, inputs: Tensor) -> bool:
    given, inputs = given - given.mean(0), inputs - inputs.mean(0)
    slopes = (given * inputs).sum(0) / inputs.square().sum(0).clamp_min(1e-300)
    return bool(((given - slopes * inputs).abs() <= 1e-3 * given.abs().amax(0) + 1e-6).all())


def _ends_alike(logits: Tensor, outputs: Tensor) -> bool:
    """Whether each output is one of the logits, as it is or after a usual last function."""
    ends = torch.cat([logits, logits.sigmoid(), logits.softmax(1), logits.log_softmax(1)], 1)
    is_close = torch.isclose(outputs[:, :, None], ends[:, None], rtol=1e-3, atol=1e-4)
    return bool(is_close.all(0).any(1).all())
