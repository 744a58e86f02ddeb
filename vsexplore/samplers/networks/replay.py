"""Running a function of tensors again without Python's, autograd's and `vmap`'s work.

For a small network that work takes most of the time. One call is recorded, as the bare operations
on its own tensors. Later calls copy their inputs into those tensors, and repeat the operations.
Views then stay valid, and need no repeating. `torch.compile` would need a C++ compiler, and many
seconds for each shape.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

Function = Callable[..., Tensor]


def replayed(function: Function, *inputs: Tensor) -> Function:
    """A quicker function for inputs of these shapes, whose first is of floats. The function must
    not branch on values. If a trial shows that the replay differs, it is the function itself."""
    recording, trial = _Recording(function, inputs), (inputs[0].flip(0) * 0.9, *inputs[1:])
    try:
        torch.testing.assert_close(recording.replay(*trial), function(*trial), equal_nan=True)
    except (AssertionError, RuntimeError, IndexError):
        return function
    return recording.replay


class _Recording(TorchDispatchMode):
    def __init__(self, function: Function, inputs: tuple[Tensor, ...]) -> None:
        super().__init__()
        self._steps: list[tuple[Any, Any, Any, Any]] = []
        self._inputs = [each.clone(memory_format=torch.contiguous_format) for each in inputs]
        with self:
            self._output = function(*self._inputs)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if not (func.is_view or func is torch.ops.aten._unsafe_view.default):
            self._steps.append((func, args, kwargs or {}, result))
        return result

    @torch.no_grad()
    def replay(self, *inputs: Tensor) -> Tensor:
        for own, given in zip(self._inputs, inputs, strict=True):
            own.copy_(given)
        for func, args, kwargs, result in self._steps:
            _store(result, func(*args, **kwargs))
        return self._output.clone()


def _store(own: Any, fresh: Any) -> None:
    if isinstance(own, Tensor):
        own.copy_(fresh)
    elif isinstance(own, list | tuple):
        for pair in zip(own, fresh, strict=True):
            _store(*pair)
