"""Many copies of a user's module as the rows of one tensor, run at once through `torch.func`."""

import threading
from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from vsexplore.errors import VsexploreError, cause_of
from vsexplore.models.modules import ModuleClass
from vsexplore.samplers.networks.replay import Function, replayed

_ROWS_AT_ONCE = 512
_MOST_RECORDINGS = 8


class ModuleArchitecture:
    """What `Architecture` is to a plain stack. A member's row holds the drawn parameters."""

    def __init__(self, model_class: ModuleClass, device: torch.device) -> None:
        self._class, self._device, self._threads = model_class, device, threading.local()
        self._fan_ins = {f"module.{name}": n for name, n in model_class.fan_ins.items()}
        self._shapes = {name: self._scorer.get_parameter(name).shape for name in self._fan_ins}
        self._sizes = [shape.numel() for shape in self._shapes.values()]
        self.n_parameters, self.width = sum(self._sizes), model_class.width

    def fan_in(self) -> Tensor:
        """(n_parameters,): the number of inputs to each parameter's layer."""
        fan_ins = torch.tensor([*self._fan_ins.values()], dtype=torch.float32)
        return fan_ins.repeat_interleave(torch.tensor(self._sizes))

    def inputs(self, points: np.ndarray, device: torch.device) -> Tensor:
        return torch.tensor(self._class.inputs(points), dtype=torch.float32, device=device)

    def scores(self, parameters: Tensor, inputs: Tensor) -> Tensor:
        """(members, rows), for inputs (rows, columns) or each member's own (members, ...)."""
        named, is_own = self._named(parameters), inputs.ndim == 3
        if self._can_be_batched:
            return vmap(self._call, in_dims=(0, 0 if is_own else None))(named, inputs)
        members = ({name: x[i] for name, x in named.items()} for i in range(len(parameters)))
        rows = inputs.expand(len(parameters), -1, -1)
        return torch.stack([self._call(*each) for each in zip(members, rows, strict=True)])

    def vjp(self, parameters: Tensor, inputs: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """The scores, and a function from a loss's slopes at them to its gradient."""

        def gradient_for(slopes: Tensor) -> Tensor:
            # A network near the version space misses few labels, and only those rows have a slope.
            n_sloped = int(slopes.count_nonzero(1).max())
            count = min(1 << max(n_sloped - 1, 1).bit_length(), slopes.shape[1])
            rows = slopes.abs().topk(count, sorted=False).indices
            own = inputs.take_along_dim(rows[..., None], 1) if inputs.ndim == 3 else inputs[rows]
            return self._quickly(self._gradient, parameters, own, slopes.gather(1, rows))

        return self._quickly(self.scores, parameters, inputs), gradient_for

    def score_points(self, parameters: Tensor, points: np.ndarray) -> np.ndarray:
        """(rows, members), in bounded memory."""
        inputs = self.inputs(points, parameters.device)
        scores = np.empty((len(inputs), len(parameters)), dtype=np.float32)
        tile = 2**19 if inputs.is_cpu else 2**26
        n_members = max(1, tile // (max(1, min(_ROWS_AT_ONCE, len(inputs))) * self.width))
        for first in range(0, len(parameters), n_members):
            for row in range(0, len(inputs), _ROWS_AT_ONCE):
                rows, members = slice(row, row + _ROWS_AT_ONCE), slice(first, first + n_members)
                scores[rows, members] = self.scores(parameters[members], inputs[rows]).T.cpu()
        return scores

    def accepts(self, parameters: Tensor, points: np.ndarray) -> np.ndarray:
        return self.score_points(parameters, points) >= 0

    def module(self, parameters: Tensor) -> nn.Module:
        """One member (n_parameters,), which takes what `inputs` gives."""
        scorer = self._class.copy().to("cpu", torch.float32)
        for name, values in self._named(parameters[None]).items():
            scorer.get_parameter(name).copy_(values[0])
        return scorer.requires_grad_()

    def _gradient(self, parameters: Tensor, inputs: Tensor, slopes: Tensor) -> Tensor:
        with torch.enable_grad():
            leaf = parameters.detach().requires_grad_()
            scores = self.scores(leaf, inputs)
        if not scores.requires_grad:
            raise VsexploreError(
                f"No gradient reaches the weights of {self._class}. Take no_grad, detach and "
                "rounding out of its forward pass, or assume a stand-in with model_class='mlp'."
            )
        return torch.autograd.grad(scores, leaf, slopes)[0]

    def _quickly(self, function: Function, *inputs: Tensor) -> Tensor:
        """The function's value, by this thread's recording for these shapes. What `vmap` can batch
        does not branch on values."""
        if not self._can_be_batched:
            return function(*inputs)
        recordings = vars(self._threads).setdefault("recordings", {})
        key = (function.__name__, *(each.shape for each in inputs))
        if key not in recordings:
            function(*inputs)  # What is made on first use must not be recorded.
            if len(recordings) >= _MOST_RECORDINGS:
                recordings.clear()
            recordings[key] = replayed(function, *inputs)
        return recordings[key](*inputs)

    @property
    def _scorer(self) -> nn.Module:
        """A call swaps the module's parameters for a while, so each thread has its own."""
        if not hasattr(self._threads, "scorer"):
            self._threads.scorer = self._class.copy().to(self._device, torch.float32)
        return self._threads.scorer

    def _named(self, parameters: Tensor) -> dict[str, Tensor]:
        parts = zip(self._shapes.items(), parameters.split(self._sizes, dim=1), strict=True)
        return {name: part.reshape(-1, *shape) for (name, shape), part in parts}

    def _call(self, parameters: dict[str, Tensor], inputs: Tensor) -> Tensor:
        # The inputs are copied, since a forward pass may write to them.
        return functional_call(self._scorer, parameters, (inputs.clone(),))

    @cached_property
    def _can_be_batched(self) -> bool:
        """`vmap` has no rule for some layers, such as an LSTM, nor for a branch on the data."""
        named = self._named(torch.zeros(2, self.n_parameters, device=self._device))
        inputs = self.inputs(np.zeros((2, self._class.encoding.dims)), self._device)
        try:
            self._call({name: values[0] for name, values in named.items()}, inputs)
        except Exception as error:  # a user's module may raise anything
            raise VsexploreError(
                f"The module cannot be run with other weights, in single precision. "
                f"{cause_of(error)}. Assume a stand-in with model_class='mlp'."
            ) from error
        try:
            vmap(self._call)(named, inputs.expand(2, -1, -1))
        except RuntimeError:
            return False
        return True
