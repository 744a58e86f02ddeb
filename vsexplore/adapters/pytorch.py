"""PyTorch modules, TorchScript, and files that hold only a network's weights."""

import math
import pickle
import re
import zipfile
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from vsexplore._checks import check_choice, listing
from vsexplore.adapters.base import Adapter, FileOptions, Layers, ModelFacts, users_code
from vsexplore.adapters.base.protocol import TRUST
from vsexplore.adapters.last_layer import Operation, output_kind
from vsexplore.errors import VsexploreError

_ROWS_PER_CALL = 65_536
_INERT_CALLS = {
    "squeeze", "unsqueeze", "flatten", "view", "reshape", "select", "slice", "to", "float",
    "double", "contiguous", "clone", "detach", "__get", "size", "dim", "tensor", "dropout",
    "zeros", "is_floating_point", "_set_grad_enabled",
}  # fmt: skip
_RELU_CHAIN = re.compile(
    r"linear( relu linear)*( __getitem)?( sigmoid| softmax| log_softmax)?( __getitem)?"
)
_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
_CHECKPOINT_KEYS = ("state_dict", "model_state_dict", "model")
_REMEDY = (
    "Wrap the module itself in Python with vs.wrap, or save it whole and say model.trusted=true."
)


class PyTorch(Adapter):
    library = "torch"
    endings = (".safetensors", ".pt", ".pth")

    @classmethod
    def load(cls, path: Path, options: FileOptions) -> Any:
        if path.suffix.lower() == ".safetensors":
            from safetensors.torch import load_file

            return _network_of(load_file(path), options.activation, ordered=False)
        refusal = VsexploreError(
            f"{path.name!r} holds more than weights, and loading it can run any code. {TRUST} "
            "Or save the module's state_dict()."
        )
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                is_script = any(name.endswith("constants.pkl") for name in archive.namelist())
            if is_script and not options.trusted:
                raise refusal
            if is_script:
                return torch.jit.load(path, map_location="cpu")
        try:
            loaded = torch.load(path, map_location="cpu", weights_only=not options.trusted)
        except pickle.UnpicklingError as error:
            if options.trusted:
                raise
            raise refusal from error
        is_whole = isinstance(loaded, nn.Module)
        return loaded if is_whole else _network_of(loaded, options.activation, ordered=True)

    @classmethod
    def owns(cls, model: Any) -> bool:
        return isinstance(model, nn.Module)

    def __init__(self, model: nn.Module) -> None:
        super().__init__(model)
        self.takes_other_weights = not isinstance(model, torch.jit.ScriptModule)

    def inspect(self) -> ModelFacts:
        widths = [part.in_features for part in self.model.modules() if isinstance(part, nn.Linear)]
        name, n_inputs = type(self.model).__name__, widths[0] if widths else None
        return ModelFacts(name=name, n_inputs=n_inputs, takes="numbers", form="linear")

    def run(self, data: Any, method: str) -> Any:
        """As production calls it: with no dropout, in its own dtype and on its own device."""
        module = self.model
        # Frozen TorchScript has no modes.
        modes = [(part, part.training) for part in module.modules() if hasattr(part, "training")]
        like = next((p for p in module.parameters() if p.is_floating_point()), torch.zeros(()))
        try:
            for part, _ in modes:
                part.training = False
            with torch.no_grad():
                parts = [
                    module(torch.tensor(rows, dtype=like.dtype, device=like.device))
                    for rows in np.split(data, range(_ROWS_PER_CALL, len(data), _ROWS_PER_CALL))
                ]
        finally:
            for part, training in modes:
                part.training = training
        return parts[0] if len(parts) == 1 else torch.cat(list(map(torch.atleast_1d, parts)))

    def _recorded(self, data: np.ndarray) -> tuple[list["_Call"], Tensor]:
        """The torch functions that a forward pass calls, and its output."""
        with users_code(self.facts.name, data), _Recorder() as recorder:
            return recorder.calls, self.run(data[:2], "")

    def stated_output(self, data: Any) -> str | None:
        calls, output = self._recorded(data)
        n_outputs = math.prod(np.shape(output)[1:])
        if isinstance(self.model, torch.jit.ScriptModule):
            graph = self.model.inlined_graph
            return output_kind(list(_scripted(graph)), next(graph.outputs()).unique(), n_outputs)
        operations = [
            Operation(name, [id(result)], list(map(id, args)))
            for name, args, result in calls
            if torch.is_tensor(result)
        ]
        return output_kind(operations, id(output), n_outputs)

    def layers(self, data: Any) -> Layers | None:
        calls = [call for call in self._recorded(data)[0] if call.name not in _INERT_CALLS]
        names = [call.name for call in calls]
        if not (dense := [place for place, name in enumerate(names) if name == "linear"]):
            return None
        weights, biases, epsilons = [], [], []
        for place in dense:
            inputs, weight, bias, *_ = (*calls[place].args, None)
            weights.append(weight.detach().cpu().double().numpy())
            bias = torch.zeros(len(weight)) if bias is None else bias
            biases.append(bias.detach().cpu().double().numpy())
            epsilons.append(torch.finfo(inputs.dtype).eps)
        between = set(names[dense[0] : dense[-1]]) & set(_ACTIVATIONS)
        precision = max(epsilons) if _RELU_CHAIN.fullmatch(" ".join(names)) else None
        return Layers(weights, biases, between.pop() if len(between) == 1 else None, precision)

    def notes(self, rows: pd.DataFrame, codes: Mapping[Hashable, Any]) -> Iterator[str]:
        if isinstance(self.model, Rebuilt):
            widths = [self.facts.n_inputs, *(layer.out_features for layer in list(self.model)[::2])]
            yield (
                f"The model was rebuilt from its weights, as a plain {'-'.join(map(str, widths))} "
                "stack that gives logits. Anything else in its forward pass, such as scaling or a "
                "skip, is lost: check the number of refusals against production's."
            )


class _Call(NamedTuple):
    name: str
    args: tuple[Any, ...]
    result: Any


class _Recorder(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[_Call] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, result = getattr(func, "__name__", "").rstrip("_"), func(*args, **(kwargs or {}))
        self.calls.append(_Call(name, args, args[0] if name == "__setitem" else result))
        return result


def _scripted(graph: Any) -> Iterator[Operation]:
    for node in graph.nodes():
        if (kind := node.kind()) not in ("prim::Constant", "prim::GetAttr"):
            operands = [value.unique() for value in node.inputs()]
            changed_in_place = operands[:1] if kind.endswith("_") else []
            results = [*changed_in_place, *(value.unique() for value in node.outputs())]
            yield Operation(kind.partition("::")[2], results, operands)


class Rebuilt(nn.Sequential):
    """A network that is only our reading of a file of weights."""


def dense_network(widths: Sequence[int], activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Dense layers whose weights are yet to be set; making them draws no random numbers."""
    layers = [nn.Linear(inputs, outputs, device="meta") for inputs, outputs in pairwise(widths)]
    parts = [part for layer in layers for part in (layer, activation())]
    network = nn.Sequential(*parts[:-1])
    # `to_empty` would import sympy, which takes half a second.
    empty = {name: torch.empty(weights.shape) for name, weights in network.named_parameters()}
    network.load_state_dict(empty, assign=True)
    return network


def _network_of(state: Any, activation: str | None, *, ordered: bool) -> nn.Module:
    """`ordered` says that the file keeps the order in which the layers were defined."""
    if isinstance(state, Mapping):  # a training checkpoint holds the weights under one of these
        state = next((state[key] for key in _CHECKPOINT_KEYS if key in state), state)
    if not isinstance(state, Mapping) or not all(map(torch.is_tensor, state.values())):
        raise VsexploreError("The file holds no module's weights. Save the module's state_dict().")
    weights = {
        name.removesuffix("weight"): state[name] for name in state if name.endswith("weight")
    }
    expected = {f"{layer}{part}" for layer in weights for part in ("weight", "bias")}
    dense = bool(weights) and set(state) <= expected and all(w.ndim == 2 for w in weights.values())
    if dense and ordered and all(len(a) == b.shape[1] for a, b in pairwise(weights.values())):
        against_numbers = any(_counts_before(b, a) for a, b in combinations(weights, 2))
        orders = [list(weights), sorted(weights)] if against_numbers else [list(weights)]
    else:
        orders = list(islice(_orders(weights, []), 2)) if dense else []
    if len(orders) != 1:
        fault = (
            "could be stacked in more than one order"
            if orders
            else "are not one stack of dense layers"
        )
        raise VsexploreError(f"The weights {listing(state)} {fault}. {_REMEDY}")
    if activation is None and len(weights) > 1:
        raise VsexploreError(
            "A file of weights does not record the activation between its layers. "
            f"Say model.activation=NAME, one of {listing(_ACTIVATIONS)}."
        )

    kind = _ACTIVATIONS[check_choice("model.activation", activation or "relu", _ACTIVATIONS)]
    stack = [weights[layer] for layer in orders[0]]
    network = dense_network([stack[0].shape[1], *map(len, stack)], kind).to(stack[0].dtype)
    for module, layer in zip(list(network)[::2], orders[0], strict=True):
        bias = state.get(f"{layer}bias", torch.zeros(len(weights[layer])))
        module.load_state_dict({"weight": weights[layer], "bias": bias})
    return Rebuilt(*network)


def _orders(weights: Mapping[str, Tensor], start: list[str]) -> Iterator[list[str]]:
    """The ways to go on from `start` in which shapes fit, and numbered layers count upwards."""
    rest = [layer for layer in weights if layer not in start]
    if not rest:
        yield start
    for layer in rest:
        fits = not start or len(weights[start[-1]]) == weights[layer].shape[1]
        if fits and not any(_counts_before(other, layer) for other in rest):
            yield from _orders(weights, [*start, layer])


def _counts_before(first: str, second: str) -> bool:
    words, numbers = re.compile(r"\D+"), re.compile(r"\d+")
    alike = words.findall(first) == words.findall(second)
    return alike and [*map(int, numbers.findall(first))] < [*map(int, numbers.findall(second))]
