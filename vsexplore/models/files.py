"""Loading a model from a file, without running code from it unless the user trusts it."""

import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError
from vsexplore.models.calling import MISSING_CODE
from vsexplore.models.onnx import from_bytes
from vsexplore.models.weights import network_of

_PICKLES = (".pkl", ".pickle", ".joblib")
_TRUST = "If you know where the file comes from, say model.trusted=true."
# Types that skops does not list itself: plain data holders, and boosters, which it stores in their
# own formats. It leaves out scikit-learn's trees on purpose, and so do we.
_HARMLESS = {
    "collections.OrderedDict",
    "collections.defaultdict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
}


def load_estimator(
    path: str | Path,
    *,
    trusted: bool = False,
    activation: str | None = None,
    missing: float | None = None,
) -> Any:
    """The estimator, booster or module in a file, told by its ending.

    Args:
        trusted: allows pickles, TorchScript and types that skops does not know.
        activation: between the layers of a torch file of weights, which does not record it.
        missing: the number that stands for a missing value, which an XGBoost file does not record.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise VsexploreError(f"There is no model file at {str(path)!r}. Check model.path.")
    readers: dict[str, Callable[[], Any]] = {
        ".skops": lambda: _skops(path, trusted),
        ".safetensors": lambda: _safetensors(path, activation),
        **dict.fromkeys((".pt", ".pth"), lambda: _torch(path, trusted, activation)),
        **dict.fromkeys((".json", ".ubj"), lambda: _xgboost(path, missing)),
        ".txt": lambda: _lightgbm(path),
        ".cbm": lambda: _catboost(path),
        ".onnx": lambda: from_bytes(path.read_bytes()),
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


def _catboost(path: Path) -> Any:
    import catboost

    model = catboost.CatBoostClassifier().load_model(str(path))
    if len(model.classes_) == 0:
        raise VsexploreError(
            f"{path.name!r} holds no classifier. Export its scores, and use model=scores."
        )
    return model


def _xgboost(path: Path, missing: float | None) -> Any:
    """A classifier's file as a classifier, which stops at its best round as it did when fitted."""
    import xgboost

    content = bytearray(path.read_bytes())
    booster = xgboost.Booster(model_file=content)
    if booster.attr("scikit_learn") is None:
        booster.set_attr(**{MISSING_CODE: None if missing is None else str(missing)})
        return booster
    classifier = xgboost.XGBClassifier(enable_categorical="c" in (booster.feature_types or []))
    classifier.load_model(content)
    return classifier if missing is None else classifier.set_params(missing=missing)


def _safetensors(path: Path, activation: str | None) -> nn.Module:
    from safetensors.torch import load_file

    return network_of(load_file(path), activation, ordered=False)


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
    return loaded if isinstance(loaded, nn.Module) else network_of(loaded, activation, ordered=True)
