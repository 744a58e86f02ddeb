"""Counting the draws that accept both rows of a pair: the inner loop over millions of pairs."""

import numpy as np

from vsexplore._kernels.decorators import kernel, routine

_ALTERNATE, _PAIRS, _NIBBLES, _BYTES = (np.uint64((2**64 - 1) // part) for part in (3, 5, 17, 255))


@routine
def _set_bits(word: np.uint64) -> np.uint64:
    """The compiler knows this idiom, and uses the processor's own instruction."""
    word -= (word >> np.uint64(1)) & _ALTERNATE
    word = (word & _PAIRS) + ((word >> np.uint64(2)) & _PAIRS)
    return (((word + (word >> np.uint64(4))) & _NIBBLES) * _BYTES) >> np.uint64(56)


@kernel
def _count(bits: np.ndarray, first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    for pair in range(len(out)):
        one, other, total = bits[first[pair]], bits[second[pair]], np.uint64(0)
        for word in range(len(one)):
            total += _set_bits(one[word] & other[word])
        out[pair] = total


def shared_bits(bits: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of rows of `bits` (rows, words) uint64, the bits that both have set."""
    counts = np.empty(len(first), dtype=np.int32)
    _count(bits, first, second, counts)
    return counts
