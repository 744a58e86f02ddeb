"""A hash table of rows of numbers, which tells them apart by marks of 128 bits.

A mark is two sums of a row's 32-bit words times random factors. Two different rows share one with
a chance of 2**-64 at most (Lemire & Kaser 2014).
"""

from functools import cache

import numpy as np

from vsexplore._kernels.decorators import kernel


@kernel
def _mark(words: np.ndarray, factors: np.ndarray, marks: np.ndarray) -> None:
    ones, others = factors[0], factors[1]
    for row in range(len(words)):
        own, one, other = words[row], ones[-1], others[-1]
        for place in range(len(own)):
            one += ones[place] * np.uint64(own[place])
            other += others[place] * np.uint64(own[place])
        marks[row, 0], marks[row, 1] = one, other | np.uint64(1)


def marks_of(rows: np.ndarray) -> np.ndarray:
    """(rows, 2) uint64. The second word is never 0, which stands for an empty slot."""
    words = np.ascontiguousarray(rows, dtype=np.float64).view(np.uint32)
    marks = np.empty((len(rows), 2), dtype=np.uint64)
    _mark(words, _factors(words.shape[1]), marks)
    return marks


@cache
def _factors(n_words: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=(2, n_words + 1), dtype=np.uint64)


@kernel
def _place(marks: np.ndarray, table: np.ndarray, slots: np.ndarray) -> None:
    for row in range(len(marks)):
        one, other = marks[row, 0], marks[row, 1]
        slot = int(np.intp((one >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32)))
        while table[slot, 1] and (table[slot, 0] != one or table[slot, 1] != other):
            slot = slot + 1 if slot + 1 < len(table) else 0
        table[slot, 0], table[slot, 1], slots[row] = one, other, slot


def slots_of(marks: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Where each mark is in the table (slots, 2), once the new ones are put there. The table must
    have room for them all, and a slot to spare."""
    slots = np.empty(len(marks), dtype=np.intp)
    _place(marks, table, slots)
    return slots
