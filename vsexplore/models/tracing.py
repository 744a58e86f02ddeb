"""What a torch module's layers are, and how one forward pass uses them."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from vsexplore.adapters.base import users_code


def weights_of(module: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """The name of each layer's weight and bias, with that layer's weight. A weight is a parameter
    with two or more axes, and its bias has the same name otherwise."""
    parameters = dict(module.named_parameters())
    for name in parameters:
        path, dot, own_name = name.rpartition(".")
        weight = parameters.get(path + dot + own_name.replace("bias", "weight"))
        is_norm = isinstance(module.get_submodule(path), nn.LayerNorm)
        if weight is not None and weight.ndim > 1 and not is_norm:
            yield name, weight


class Trace(TorchFunctionMode):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self._weights = {id(weight) for _, weight in weights_of(module)}
        self._uses: dict[int, str] = {}
        self._first_input: Tensor | None = None
        self.most_values = 0
        """In any one tensor that was made."""

    @classmethod
    def of(cls, module: nn.Module, inputs: Tensor) -> "Trace":
        inputs, trace = inputs.to(next(weights_of(module))[1], copy=True), cls(module)
        with users_code(type(module).__name__, inputs), torch.no_grad(), trace:
            module(inputs)
        return trace

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = [x for each in args for x in (each if isinstance(each, list) else [each])]
        used = [id(each) for each in given[1:] if id(each) in self._weights]
        if used and not self._uses and torch.is_tensor(given[0]):
            self._first_input = given[0].clone().cpu()
        self._uses |= dict.fromkeys(used, getattr(func, "__name__", "").strip("_"))
        result = func(*args, **(kwargs or {}))
        if torch.is_tensor(result):
            self.most_values = max(self.most_values, result.numel())
        return result

    @property
    def looks_up(self) -> bool:
        """Whether some values serve as indices."""
        return any(use.startswith("embedding") for use in self._uses.values())

    def fan_in(self, weight: Tensor) -> int:
        use = self._uses.get(id(weight), "")
        if use.startswith("embedding"):
            return 1  # Its input is one-hot.
        has_inputs_first = use in ("matmul", "mm", "addmm") or use.startswith("conv_transpose")
        return weight.numel() // weight.shape[int(has_inputs_first)]

    def is_given(self, inputs: Tensor) -> bool:
        """Whether the first layer gets these very values, in whatever shape and precision."""
        if (first := self._first_input) is None or first.numel() != inputs.numel():
            return False
        given, own = first.flatten(), inputs.flatten().to(first.dtype)
        return torch.allclose(given.sort().values, own.sort().values, equal_nan=True)

    def rescaling_of(self, inputs: Tensor) -> Tensor | None:
        """What the first layer gets, if that is each column, at most shifted and scaled."""
        if (first := self._first_input) is None or first.shape != inputs.shape:
            return None
        given, inputs = first.double() - first.double().mean(0), inputs - inputs.mean(0)
        slopes = (given * inputs).sum(0) / inputs.square().sum(0).clamp_min(1e-300)
        errors = (given - slopes * inputs).abs()
        return first.double() if (errors <= 1e-3 * given.abs().amax(0) + 1e-6).all() else None
