"""The categories of a blend: values that enough people share, in pairings that occur."""

import numpy as np
from scipy import sparse

from vsexplore.data.encoding import Categorical
from vsexplore.privacy.people import People


class CategoryPicker:
    """Only the published columns matter, as nobody sees the others."""

    def __init__(self, people: People) -> None:
        encoding = people.population.encoding
        features, published = encoding.features, [encoding.places[x] for x in encoding.published]
        self._places = [place for place in published if isinstance(features[place], Categorical)]
        widths = np.array([features[place].width for place in self._places], dtype=np.intp)
        self._firsts, self._widths = np.cumsum(widths) - widths, widths
        cells = people.values[:, self._places].astype(np.intp) + self._firsts
        rows = np.arange(len(cells)).repeat(len(widths))
        ones = sparse.csc_array(
            (np.ones(cells.size), (rows, cells.ravel())), (len(cells), widths.sum())
        )
        self._together = (ones.T @ ones).toarray()
        holders = np.split(ones.indices, ones.indptr[1:-1]) if widths.sum() else []
        self._is_shared = np.array([len(x) > 0 and not people.are_few(x) for x in holders], bool)

    def settle(self, profile: np.ndarray, members: np.ndarray) -> bool:
        """Whether the profile's categories could be mended, in place. Each keeps its value if it
        may, or else takes the members' commonest that may stand, or else the table's."""
        is_open = self._is_shared.copy()
        for place, first, width in zip(self._places, self._firsts, self._widths, strict=True):
            own = slice(first, first + width)
            if len(options := np.flatnonzero(is_open[own])) == 0:
                return False
            among_members = np.bincount(members[:, place].astype(np.intp), minlength=width)
            ranks = (
                self._together.diagonal()[own],
                among_members,
                np.arange(width) == profile[place],
            )
            profile[place] = choice = options[np.lexsort([x[options] for x in ranks])[-1]]
            is_open &= self._together[first + choice] > 0
        return True
