"""Loading a model from a file, without running code from it unless the user trusts it."""

import pickle
import re
import zipfile
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import nn

from vsexplore._checks import check_choice, listing
from vsexplore.errors import VsexploreError
from vsexplore.models.reference import dense_network

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
_PICKLES = (".pkl", ".pickle", ".joblib")
_TRUST = "If you know where the file comes from, say model.trusted=true."
# Plain data holders that ordinary estimators contain and that skops does not list itself.
_HARMLESS = {
    "collections.OrderedDict",
    "collections.defaultdict",
    "numpy.dtype",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
}


def load_estimator(
    path: str | Path, *, trusted: bool = False, activation: str | None = None
) -> Any:
    """The estimator, booster or module in a file, told by its ending.

    Args:
        trusted: allows pickles, TorchScript and types that skops does not know.
        activation: between the layers of a torch file of weights, which does not record it.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise VsexploreError(f"There is no model file at {str(path)!r}. Check model.path.")
    readers: dict[str, Callable[[], Any]] = {
        ".skops": lambda: _skops(path, trusted),
        ".safetensors": lambda: _safetensors(path, activation),
        **dict.fromkeys((".pt", ".pth"), lambda: _torch(path, trusted, activation)),
        **dict.fromkeys((".json", ".ubj"), lambda: _xgboost(path)),
        ".txt": lambda: _lightgbm(path),
        **dict.fromkeys(_PICKLES, lambda: _pickle(path, trusted)),
    }
    if path.suffix.lower() not in readers:
        raise VsexploreError(
            f"{path.name!r} is not a kind of model file that vsexplore reads: "
            f"{listing(readers, 20)}."
        )
    try:
        return readers[path.suffix.lower()]()
    except VsexploreError:
        raise
    except ImportError as error:
        raise VsexploreError(f"{path.name!r} needs a package: pip install {error.name}") from error
    except Exception as error:  # each library has its own errors for a damaged file
        cause = str(error).strip().partition("\n")[0]
        raise VsexploreError(
            f"{path.name!r} could not be loaded ({type(error).__name__}: {cause}). Save it again "
            "with the library versions that are installed here."
        ) from error


def _skops(path: Path, trusted: bool) -> Any:
    import skops.io

    unknown = skops.io.get_untrusted_types(file=path)
    if not trusted and (doubtful := sorted(set(unknown) - _HARMLESS)):
        raise VsexploreError(
            f"{path.name!r} holds types that skops does not vouch for: {listing(doubtful)}. "
            f"{_TRUST}"
        )
    return skops.io.load(path, trusted=unknown)


def _pickle(path: Path, trusted: bool) -> Any:
    import joblib

    if not trusted:
        raise VsexploreError(
            f"{path.name!r} is a pickle, and loading one can run any code. {_TRUST} "
            "Or save the model with skops.io.dump."
        )
    return joblib.load(path)


def _lightgbm(path: Path) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=path.read_text(encoding="utf-8"))


def _xgboost(path: Path) -> Any:
    import xgboost

    return xgboost.Booster(model_file=bytearray(path.read_bytes()))


def _safetensors(path: Path, activation: str | None) -> nn.Module:
    from safetensors.torch import load_file

    def counting(name: str) -> list[Any]:
        return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

    state = load_file(path)  # the format does not keep the layers' order
    return _network({name: state[name] for name in sorted(state, key=counting)}, activation)


def _torch(path: Path, trusted: bool, activation: str | None) -> nn.Module:
    refusal = VsexploreError(
        f"{path.name!r} holds more than weights, and loading it can run any code. {_TRUST} "
        "Or save the module's state_dict()."
    )
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            scripted = any(name.endswith("constants.pkl") for name in archive.namelist())
        if scripted and not trusted:
            raise refusal
        if scripted:
            return torch.jit.load(path, map_location="cpu")
    try:
        loaded = torch.load(path, map_location="cpu", weights_only=not trusted)
    except pickle.UnpicklingError as error:
        if trusted:
            raise
        raise refusal from error
    return loaded if isinstance(loaded, nn.Module) else _network(loaded, activation)


def _network(state: Mapping[str, torch.Tensor], activation: str | None) -> nn.Module:
    """The plain stack of dense layers that these weights describe."""
    layers = [name.removesuffix("weight") for name in state if name.endswith("weight")]
    weights = [state[f"{layer}weight"] for layer in layers]
    expected = {f"{layer}{part}" for layer in layers for part in ("weight", "bias")}
    dense = bool(weights) and set(state) <= expected and all(w.ndim == 2 for w in weights)
    if not dense or any(len(a) != b.shape[1] for a, b in pairwise(weights)):
        raise VsexploreError(
            f"The weights {listing(state)} are not one stack of dense layers. Wrap the module "
            "itself in Python with vs.wrap, or save it whole and say model.trusted=true."
        )
    if activation is None and len(layers) > 1:
        raise VsexploreError(
            "A file of weights does not record the activation between its layers. "
            f"Say model.activation=NAME, one of {listing(_ACTIVATIONS)}."
        )
    kind = _ACTIVATIONS[check_choice("model.activation", activation or "relu", _ACTIVATIONS)]
    network = dense_network([weights[0].shape[1], *map(len, weights)], kind).to(weights[0].dtype)
    for module, layer, weight in zip(list(network)[::2], layers, weights, strict=True):
        bias = state.get(f"{layer}bias", torch.zeros(len(weight)))
        module.load_state_dict({"weight": weight, "bias": bias})
    return network
