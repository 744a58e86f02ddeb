"""Loading a model from a file, without running code from it unless the user trusts it."""

from pathlib import Path
from typing import Any

from vsexplore._checks import listing
from vsexplore.adapters.base import FileOptions
from vsexplore.adapters.base.protocol import ADAPTERS, TRUST
from vsexplore.errors import VsexploreError, cause_of

_DATA_HOLDERS = {"collections.OrderedDict", "collections.defaultdict", "numpy.dtype"}


def load_estimator(path: str | Path, **options: Any) -> Any:
    """The estimator, booster or module in a file, told by its ending. See `FileOptions`."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise VsexploreError(f"There is no model file at {str(path)!r}. Check model.path.")
    readers = {".skops": _skops, **dict.fromkeys((".pkl", ".pickle", ".joblib"), _pickle)}
    readers |= {ending: adapter.load for adapter in ADAPTERS for ending in adapter.endings}
    if path.suffix.lower() not in readers:
        raise VsexploreError(
            f"{path.name!r} is not a kind of model file that vsexplore reads: "
            f"{listing(readers, 20)}."
        )
    try:
        return readers[path.suffix.lower()](path, FileOptions(**options))
    except VsexploreError:
        raise
    except ImportError as error:
        raise VsexploreError(f"{path.name!r} needs a package: pip install {error.name}") from error
    except Exception as error:  # each library has its own errors for a damaged file
        raise VsexploreError(
            f"{path.name!r} could not be loaded ({cause_of(error)}). Save it again with the "
            "library versions that are installed here."
        ) from error


def _skops(path: Path, options: FileOptions) -> Any:
    import skops.io

    unknown = skops.io.get_untrusted_types(file=path)
    harmless = _DATA_HOLDERS.union(*(adapter.harmless_types for adapter in ADAPTERS))
    if not options.trusted and (doubtful := sorted(set(unknown) - harmless)):
        raise VsexploreError(
            f"{path.name!r} holds types that skops does not vouch for: {listing(doubtful)}. {TRUST}"
        )
    return skops.io.load(path, trusted=unknown)


def _pickle(path: Path, options: FileOptions) -> Any:
    import joblib

    if not options.trusted:
        raise VsexploreError(
            f"{path.name!r} is a pickle, and loading one can run any code. {TRUST} "
            "Or save the model with skops.io.dump."
        )
    return joblib.load(path)
