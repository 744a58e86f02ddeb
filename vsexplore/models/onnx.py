"""An ONNX Runtime session as a classifier, or as a function of the table."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError
from vsexplore.models.vocabulary import Vocabulary
from vsexplore.tables.frames import as_frame

_DTYPES = {"float": np.float32, "double": np.float64, "float16": np.float16, "string": object}
_RESHAPING = ("Cast", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
_OUTPUTS = {
    **dict.fromkeys(("Sigmoid", "Softmax"), "probability"),
    **dict.fromkeys(("Gemm", "LogSoftmax"), "logit"),
}
_CATEGORIES = ("cats_strings", "cats_int64s", "keys_strings", "keys_int64s")


def is_session(estimator: Any) -> bool:
    return type(estimator).__name__ == "InferenceSession"


def from_session(session: Any) -> "OnnxFunction":
    """A classifier if the graph gives a label and then probabilities, as converters write it."""
    try:
        import onnx
    except ImportError as error:
        raise VsexploreError(
            "An ONNX model needs, in the checkout: pip install '.[onnx]'"
        ) from error
    content = session._model_bytes or Path(session._model_path).read_bytes()
    graph = _Graph(onnx.load_from_string(content).graph)
    is_classifier = len(session.get_outputs()) == 2 and graph.labels
    if not is_classifier and len(session.get_outputs()) != 1:
        raise VsexploreError(
            f"The ONNX model gives {listing(out.name for out in session.get_outputs())}, and which "
            "of them decides is not known. Wrap a function that runs the session and returns it."
        )
    return (OnnxClassifier if is_classifier else OnnxFunction)(session, graph, content)


class _Graph:
    def __init__(self, graph: Any) -> None:
        from onnx.helper import get_attribute_value
        from onnx.numpy_helper import to_array

        def plain(value: Any) -> Any:
            if isinstance(value, list):
                return [each.decode() if isinstance(each, bytes) else each for each in value]
            return value

        self.nodes = list(graph.node)
        self.makers = {name: node for node in self.nodes for name in node.output}
        self.constants = {tensor.name: to_array(tensor) for tensor in graph.initializer}
        self.attributes = [
            {a.name: plain(get_attribute_value(a)) for a in node.attribute} for node in self.nodes
        ]

    @property
    def labels(self) -> list[Hashable]:
        found = [v for each in self.attributes for k, v in each.items() if "classlabels" in k and v]
        # A converted network looks its label up in a constant.
        listed = [v.tolist() for name, v in self.constants.items() if name == "classes"]
        return (listed + found)[-1] if listed + found else []

    def last_operation(self, name: str) -> str:
        while name in self.makers and self.makers[name].op_type in _RESHAPING:
            name = self.makers[name].input[0]
        return self.makers[name].op_type if name in self.makers else ""

    def sources(self, name: str, inputs: dict[str, list[int]]) -> list[int]:
        """The positions of the input columns that a value still equals; else none."""
        if name in inputs or name not in self.makers:
            return inputs.get(name, [])
        node = self.makers[name]
        parts = [self.sources(each, inputs) for each in node.input]
        if node.op_type in (*_RESHAPING, "Imputer"):
            return parts[0]
        if node.op_type == "Where" and not parts[1]:  # an imputer of text
            return parts[2]
        if node.op_type == "Concat" and all(parts):
            return [place for part in parts for place in part]
        picks = node.op_type in ("Gather", "ArrayFeatureExtractor")
        if picks and parts[0] and node.input[1] in self.constants:
            return [parts[0][index] for index in self.constants[node.input[1]].ravel()]
        return []

    def vocabularies(self, inputs: dict[str, list[int]]) -> dict[int, Vocabulary]:
        """From the encoders that read an input column. One with a single key is an imputer."""
        known: dict[int, list[Any]] = {}
        imputed: dict[int, list[Any]] = {}
        for node, attributes in zip(self.nodes, self.attributes, strict=True):
            lists = [attributes[key] for key in _CATEGORIES if attributes.get(key)]
            if node.op_type == "Imputer":
                gap = attributes.get("replaced_value_float", attributes.get("replaced_value_int64"))
                imputed |= {place: [gap] for place in self.sources(node.input[0], inputs)}
            elif lists and len(places := self.sources(node.input[0], inputs)) == 1:
                encodes = node.op_type == "OneHotEncoder" or len(lists[0]) > 1
                (known if encodes else imputed)[places[0]] = lists[0]
        return {
            place: Vocabulary((*values, *imputed.get(place, ())), takes_missing=False)
            for place, values in known.items()
        }


class OnnxFunction:
    def __init__(self, session: Any, graph: _Graph, content: bytes) -> None:
        self._session, self._content = session, content
        self.operations = {node.op_type for node in graph.nodes}
        self.output_meaning = _OUTPUTS.get(graph.last_operation(session.get_outputs()[0].name))
        inputs = session.get_inputs()
        widths = [i.shape[-1] if len(i.shape) > 1 else 1 for i in inputs]
        if len(inputs) > 1 and set(widths) != {1}:
            raise VsexploreError(
                f"Which columns go to the ONNX model's inputs {listing(i.name for i in inputs)} "
                "cannot be known. Wrap a function that runs the session on the table."
            )
        places = {each.name: [place] for place, each in enumerate(inputs)}
        if len(inputs) > 1:
            self.feature_names_in_ = list(places)
        elif isinstance(widths[0], int):
            self.n_features_in_ = widths[0]
            places = {inputs[0].name: list(range(widths[0]))}
        self.vocabularies = graph.vocabularies(places)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (self._content,)

    def __call__(self, X: Any) -> np.ndarray:
        return self._run(X)[0]

    def _run(self, X: Any) -> list[Any]:
        rows, inputs = as_frame(X), self._session.get_inputs()
        parts = [rows] if len(inputs) == 1 else [rows.iloc[:, [i]] for i in range(len(inputs))]
        feed = {each.name: _tensor(part, each) for each, part in zip(inputs, parts, strict=True)}
        if inputs[0].shape[0] != 1:
            return self._session.run(None, feed)
        # An export from one example row takes just one at a time.
        each = [
            self._session.run(None, {name: x[i : i + 1] for name, x in feed.items()})
            for i in range(len(rows))
        ]
        return [
            np.concatenate([np.atleast_1d(x) for x in part]) for part in zip(*each, strict=True)
        ]


class OnnxClassifier(OnnxFunction):
    def __init__(self, session: Any, graph: _Graph, content: bytes) -> None:
        super().__init__(session, graph, content)
        self.classes_ = np.array(graph.labels)

    def predict(self, X: Any) -> np.ndarray:
        return np.ravel(self._run(X)[0])

    def predict_proba(self, X: Any) -> np.ndarray:
        chances = self._run(X)[1]
        if isinstance(chances[0], dict):
            return pd.DataFrame(list(chances))[self.classes_.tolist()].to_numpy(np.float32)
        return chances


def from_bytes(content: bytes) -> OnnxFunction:
    import onnxruntime

    return from_session(onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"]))


def _tensor(rows: pd.DataFrame, wanted: Any) -> np.ndarray:
    kind = re.sub(r"tensor\((.*)\)", r"\1", wanted.type)
    values = rows.fillna("").astype(str) if kind == "string" else rows
    if kind.startswith("int") and not (rows.to_numpy(np.float64) % 1 == 0).all():
        if rows.isna().any(axis=None):
            raise ValueError(f"The input {wanted.name!r} takes whole numbers, and no missing ones")
        values = rows.round()
    array = values.to_numpy(dtype=_DTYPES.get(kind, kind))
    return array if len(wanted.shape) > 1 else array[:, 0]
