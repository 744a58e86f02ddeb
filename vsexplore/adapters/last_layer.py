"""What a network's output is, going by the operations that make it."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from vsexplore.errors import VsexploreError

# The names of torch and of ONNX, in lower case and without underscores.
_KEEP_VALUES = {
    "cast", "clone", "contiguous", "cpu", "detach", "double", "dropout", "flatten", "float",
    "gather", "get", "getitem", "identity", "reshape", "select", "slice", "squeeze", "to",
    "unsqueeze", "view",
}  # fmt: skip
_ARITHMETIC = {"add", "radd", "sub", "rsub", "mul", "rmul", "div", "truediv", "neg"}
_DENSE = ("linear", "addmm", "gemm")
_SQUASHING = ("sigmoid", "softmax")
_NEVER_NEGATIVE = ("relu", "softplus", "hardsigmoid")


class Operation(NamedTuple):
    """One step of a forward pass. Its values go by any key that tells them apart."""

    name: str
    results: Sequence[Hashable]
    operands: Sequence[Hashable]


def output_kind(operations: Sequence[Operation], output: Hashable, n_outputs: int) -> str | None:
    """`"probability"` or `"logit"`, or None if the operations do not say."""
    names = [name for name in _leading_to(output, operations) if name not in _KEEP_VALUES]
    last, before, *_ = *(name for name in names if name not in _ARITHMETIC), "", ""
    if last in _SQUASHING:
        return "probability"  # One that was rescaled beyond 0 and 1 is then refused.
    if names[:1] != [last]:
        return None
    if last == "log" and before in _SQUASHING:
        last += before
    if n_outputs > 1:
        return "logit" if last in (*_DENSE, "logsoftmax") else None
    if last in ("logsoftmax", "logsigmoid"):
        raise VsexploreError(
            "The network's one output is the logarithm of a probability, which is no logit. Wrap "
            "a module or a function that returns its exp()."
        )
    if last in _NEVER_NEGATIVE:
        return "probability"  # As a logit, it would give every row the same label.
    return "logit" if last in _DENSE else None


def _leading_to(value: Hashable, operations: Sequence[Operation]) -> Iterator[str]:
    """The names of the operations that make a value, last first, until two branches meet."""
    computed = {result for operation in operations for result in operation.results}
    for operation in reversed(operations):
        if value in operation.results:
            name = operation.name.replace("_", "").lower()
            yield name
            sources = [operand for operand in operation.operands if operand in computed]
            if not sources or (len(sources) > 1 and name not in _KEEP_VALUES):
                return
            value = sources[0]
