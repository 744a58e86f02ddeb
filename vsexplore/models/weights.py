"""Rebuilding a stack of dense layers from a torch file that holds only its weights."""

import re
from collections.abc import Iterator, Mapping
from itertools import combinations, islice, pairwise
from typing import Any

import torch
from torch import Tensor, nn

from vsexplore._checks import check_choice, listing
from vsexplore.errors import VsexploreError
from vsexplore.models.reference import dense_network

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
_CHECKPOINT_KEYS = ("state_dict", "model_state_dict", "model")
_REMEDY = (
    "Wrap the module itself in Python with vs.wrap, or save it whole and say model.trusted=true."
)


class Rebuilt(nn.Sequential):
    """A network that is only our reading of a file of weights."""

    def caveat(self) -> str:
        dense = [layer for layer in self if isinstance(layer, nn.Linear)]
        widths = "-".join(map(str, [dense[0].in_features, *(x.out_features for x in dense)]))
        return (
            f"The model was rebuilt from its weights, as a plain {widths} stack that gives logits. "
            "Anything else in its forward pass, such as scaling or a skip, is lost: check the "
            "number of refusals against production's."
        )


def network_of(state: Any, activation: str | None, *, ordered: bool) -> nn.Module:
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
        orders = [list(weights)] * (1 + against_numbers)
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
