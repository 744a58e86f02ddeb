"""ONNX Runtime sessions, as classifiers or as functions of the table."""

import re
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.adapters.base import Adapter, FileOptions, ModelFacts, Vocabulary
from vsexplore.adapters.last_layer import Operation, output_kind
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import as_frame, is_unnamed

_DTYPES = {"float": np.float32, "double": np.float64, "float16": np.float16, "string": object}
_RESHAPING = ("Cast", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
_CATEGORIES = ("cats_strings", "cats_int64s", "keys_strings", "keys_int64s")
_PICKING = ("Gather", "ArrayFeatureExtractor")


class Onnx(Adapter):
    """A classifier if the graph gives a label and then probabilities, as converters write it."""

    library = "onnxruntime"
    endings = (".onnx",)

    @classmethod
    def load(cls, path: Path, options: FileOptions) -> Any:
        return _from_bytes(_with_its_weights(path)).model

    def __reduce__(self) -> tuple[Any, ...]:
        if self._graph.lacks_weights:  # The cache would take two such models for one.
            raise TypeError("This session's weights are not in its graph.")
        return _from_bytes, (self._content,)

    @cached_property
    def _content(self) -> bytes:
        return self.model._model_bytes or _with_its_weights(self.model._model_path)

    @cached_property
    def _graph(self) -> "_Graph":
        return _Graph(_onnx().load_from_string(self._content).graph)

    def inspect(self) -> ModelFacts:
        inputs, outputs = self.model.get_inputs(), [each.name for each in self.model.get_outputs()]
        labels = self._graph.labels(outputs[0]) if len(outputs) == 2 else None
        if len(outputs) > 1 and not labels:
            raise VsexploreError(
                f"The ONNX model gives {listing(outputs)}, and which of them decides is not known. "
                "Wrap a function that runs the session and returns it."
            )
        widths = [each.shape[-1] if len(each.shape) > 1 else 1 for each in inputs]
        if len(inputs) > 1 and set(widths) != {1}:
            raise VsexploreError(
                f"Which columns go to the ONNX model's inputs {listing(i.name for i in inputs)} "
                "cannot be known. Wrap a function that runs the session on the table."
            )
        operations = {node.op_type for node in self._graph.nodes}
        form = "linear" if operations & {"LinearClassifier", "Gemm", "MatMul"} else None
        return ModelFacts(
            name="ONNX graph",
            columns=[each.name for each in inputs] if len(inputs) > 1 else None,
            n_inputs=sum(widths) if isinstance(widths[0], int) else None,
            methods=("predict_proba", "predict") if labels else (),
            labels=labels,
            form="trees" if any(x.startswith("TreeEnsemble") for x in operations) else form,
        )

    def stated_output(self, data: Any) -> str | None:
        nodes = [node for node in self._graph.nodes if node.op_type != "Constant"]
        operations = [Operation(node.op_type, node.output, node.input) for node in nodes]
        n_outputs = self.outputs(data[:1]).size
        return output_kind(operations, self.model.get_outputs()[0].name, n_outputs)

    def renamed_columns(
        self, table: pd.DataFrame, stated: Sequence[Hashable] | None
    ) -> tuple[Hashable, ...] | None:
        inputs, offered = self.facts.columns, list(stated or table)
        if inputs is None or is_unnamed(table):
            return None
        matches = [
            [name] if name in offered else [x for x in offered if _converted(x) == _converted(name)]
            for name in inputs
        ]
        found = tuple(each[0] for each in matches if len(each) == 1)
        if len(set(found)) == len(inputs):
            return found
        if stated and len(stated) == len(inputs):
            pairs = zip(stated, matches, strict=True)
            if all(column in each for column, each in pairs if each):
                return tuple(stated)
        unmatched = [name for name, each in zip(inputs, matches, strict=True) if len(each) != 1]
        raise VsexploreError(
            f"No one column of {listing(offered, 30)} goes to the ONNX model's input "
            f"{listing(unmatched or inputs)}. Give the table's name for each of "
            f"{listing(inputs, 30)}, in that order, as columns=[...]."
        )

    def categories(self, rows: pd.DataFrame) -> Mapping[int, Vocabulary | None]:
        names = [each.name for each in self.model.get_inputs()]
        places = np.array_split(np.arange(self.facts.n_inputs or 1), len(names))
        return self._graph.vocabularies({n: p.tolist() for n, p in zip(names, places, strict=True)})

    def run(self, data: Any, method: str) -> Any:
        first, *rest = self._run_session(as_frame(data))
        if method != "predict_proba":
            return np.ravel(first) if method else first
        if isinstance(rest[0][0], dict):
            return pd.DataFrame(list(rest[0]))[self.facts.labels].to_numpy(np.float32)
        return rest[0]

    def _run_session(self, rows: pd.DataFrame) -> list[Any]:
        inputs = self.model.get_inputs()
        parts = [rows] if len(inputs) == 1 else [rows.iloc[:, [i]] for i in range(len(inputs))]
        feed = {each.name: _tensor(part, each) for each, part in zip(inputs, parts, strict=True)}
        if inputs[0].shape[0] != 1:
            return self.model.run(None, feed)
        # An export from one example row takes just one at a time.
        each = [
            self.model.run(None, {name: x[i : i + 1] for name, x in feed.items()})
            for i in range(len(rows))
        ]
        return [
            np.concatenate([np.atleast_1d(x) for x in part]) for part in zip(*each, strict=True)
        ]


class _Graph:
    def __init__(self, graph: Any) -> None:
        from onnx.external_data_helper import uses_external_data
        from onnx.helper import get_attribute_value
        from onnx.numpy_helper import to_array

        def plain(value: Any) -> Any:
            if isinstance(value, list):
                return [each.decode() if isinstance(each, bytes) else each for each in value]
            return value

        self.nodes = list(graph.node)
        self.makers = {name: node for node in self.nodes for name in node.output}
        # A session that was made from bytes does not say where its other files are.
        held = [tensor for tensor in graph.initializer if not uses_external_data(tensor)]
        self.lacks_weights = len(held) < len(graph.initializer)
        self.constants = {tensor.name: to_array(tensor) for tensor in held}
        self.attributes = [
            {a.name: plain(get_attribute_value(a)) for a in node.attribute} for node in self.nodes
        ]

    def maker(self, name: str) -> Any:
        """The node that computes a value, reshaping aside. None for an input or a constant."""
        while name in self.makers and self.makers[name].op_type in _RESHAPING:
            name = self.makers[name].input[0]
        return self.makers.get(name)

    def labels(self, output: str) -> list[Hashable] | None:
        """Those of the node that gives the label. Members of an ensemble have their own."""
        maker = self.maker(output)
        if maker is not None and maker.op_type in _PICKING and maker.input[0] in self.constants:
            return self.constants[maker.input[0]].ravel().tolist()
        listed = {
            tuple(values): node
            for node, attributes in zip(self.nodes, self.attributes, strict=True)
            for key, values in attributes.items()
            if "classlabels" in key and values
        }
        own = [x for x, node in listed.items() if node is maker or node.op_type == "ZipMap"]
        return list((own or list(listed))[0]) if own or len(listed) == 1 else None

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
        if node.op_type in _PICKING and parts[0] and node.input[1] in self.constants:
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


def _onnx() -> Any:
    try:
        import onnx
    except ImportError as error:
        raise VsexploreError(
            "An ONNX model needs, in the checkout: pip install '.[onnx]'"
        ) from error
    return onnx


def _with_its_weights(path: str | Path) -> bytes:
    """The model in a file, with any weights that lie in files beside it."""
    return _onnx().load(path, format="protobuf").SerializeToString()


def _converted(name: Hashable) -> str:
    """The same for a column and for the input that skl2onnx makes of it, which has underscores for
    punctuation and before a leading digit."""
    return re.sub(r"[^\w+]|^(?=\d)", "_", str(name).strip()).casefold()


def _from_bytes(content: bytes) -> Onnx:
    import onnxruntime

    return Onnx(onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"]))


def _tensor(rows: pd.DataFrame, wanted: Any) -> np.ndarray:
    kind = re.sub(r"tensor\((.*)\)", r"\1", wanted.type)
    values = rows.fillna("").astype(str) if kind == "string" else rows
    if kind.startswith("int") and not (rows.to_numpy(np.float64) % 1 == 0).all():
        if rows.isna().any(axis=None):
            raise ValueError(f"The input {wanted.name!r} takes whole numbers, and no missing ones")
        values = rows.round()
    array = values.to_numpy(dtype=_DTYPES.get(kind, kind))
    return array if len(wanted.shape) > 1 else array[:, 0]
