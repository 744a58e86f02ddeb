"""A user's own torch module as a class of models: its forward pass, with any weights."""

import math
from copy import deepcopy
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from vsexplore._checks import listing
from vsexplore.adapters.wrapping.wrapped import Wrapped
from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.models.tracing import Trace, weights_of
from vsexplore.tables.frames import thinned

_TRIAL_ROWS = 64
_FUSED = (nn.MultiheadAttention, nn.TransformerEncoderLayer)
_ACTIVATE = {"relu": torch.relu, "tanh": torch.tanh, "sigmoid": torch.sigmoid}


@dataclass(frozen=True, eq=False)
class ModuleClass:
    """The module with each layer's weights and biases drawn afresh. Its other parameters and its
    buffers, such as those of a normalisation, keep their values."""

    model: Wrapped = field(repr=False)
    encoding: Encoding = field(repr=False)
    module: nn.Module = field(repr=False)
    """As it was when the class was made. The user may go on training their own."""
    fan_ins: dict[str, int]
    """For each parameter that is drawn, the number of inputs to a unit of its layer."""
    scales_itself: bool
    """It changes the rows before its first layer, or looks them up, so it gets original units."""
    width: int
    """The most values that it holds for one row at a time."""

    sampler: ClassVar[str] = "hyperparameters"
    check: ClassVar[str | None] = "posterior"

    @classmethod
    def of(cls, model: Wrapped, rows: pd.DataFrame, encoding: Encoding) -> "ModuleClass | None":
        """None unless the model is a module with layers and a score. TorchScript cannot be called
        with other weights."""
        own, is_open = model.estimator, model.adapter.takes_other_weights
        if not (is_open and model.output != "label" and any(weights_of(own))):
            return None
        module, inputs = deepcopy(own).eval(), _trial_inputs(model, rows)
        seen = Trace.of(module, inputs)
        fan_ins = {name: seen.fan_in(weight) for name, weight in weights_of(module)}
        scales_itself = seen.looks_up or not seen.is_given(inputs)
        width = math.ceil(seen.most_values / len(inputs))
        return cls(model, encoding, module, fan_ins, scales_itself, width)

    @property
    def is_deep(self) -> bool:
        """Whether it has several layers, and so can bend even if today's weights do not."""
        return sum(self.module.get_parameter(name).ndim > 1 for name in self.fan_ins) > 1

    @property
    def device(self) -> torch.device:
        return next(self.module.parameters()).device

    def copy(self) -> nn.Module:
        """A module of our own, with no dropout, that gives one score a row."""
        favourable = self.model.classes.index(self.model.favourable)
        gives_chances = self.model.output == "probability"
        scorer = Scorer(deepcopy(self.module), favourable, gives_chances=gives_chances)
        for part in scorer.modules():
            # Outside training, attention takes a fused path that has no gradient.
            part.training = isinstance(part, _FUSED)
            if isinstance(part, nn.MultiheadAttention):
                part.dropout = 0.0
        return scorer.requires_grad_(False)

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
        values = Trace.of(self.module, inputs).rescaling_of(inputs)
        if values is None or layers is None or layers.activation is None:
            return False
        dense = [
            (torch.from_numpy(weight), torch.from_numpy(bias))
            for weight, bias in zip(layers.weights, layers.biases, strict=True)
        ]
        n_drawn = sum(self.module.get_parameter(name).numel() for name in self.fan_ins)
        if n_drawn != sum(weight.numel() + bias.numel() for weight, bias in dense):
            return False
        for depth, (weight, bias) in enumerate(dense):
            if values.shape[1] != weight.shape[1]:
                return False
            values = (_ACTIVATE[layers.activation](values) if depth else values) @ weight.T + bias
        outputs = torch.from_numpy(self.model.adapter.outputs(inputs.numpy())).double()
        return values.shape[1] <= 2 and _ends_alike(values, outputs.reshape(len(values), -1))

    def __str__(self) -> str:
        held = [name for name, _ in self.module.named_parameters() if name not in self.fan_ins]
        which = f", with {listing(held)} held" if held else ""
        return f"networks like the model's own module ({self.model.adapter.facts.name}{which})"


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


def _trial_inputs(model: Wrapped, rows: pd.DataFrame) -> Tensor:
    return torch.tensor(np.asarray(model.input(thinned(rows, _TRIAL_ROWS))), dtype=torch.float64)


def _ends_alike(logits: Tensor, outputs: Tensor) -> bool:
    """Whether each output is one of the logits, as it is or after a usual last function."""
    ends = torch.cat([logits, logits.sigmoid(), logits.softmax(1), logits.log_softmax(1)], 1)
    is_close = torch.isclose(outputs[:, :, None], ends[:, None], rtol=1e-3, atol=1e-4)
    return bool(is_close.all(0).any(1).all())
