"""The one-dimensional example of Yan & Zhang (2022), section 3."""

from vsexplore._checks import check_number


def threshold_certainty(refused: float, accepted: float, r: float) -> float:
    """Boundary certainty for thresholds on a line, under a uniform prior.

    `refused` is the largest released refused point, and `accepted` the smallest accepted one. The
    threshold is uniform between them, so the best move gains the share of the gap that it crosses.

    >>> threshold_certainty(0.25, 0.75, r=0.1)
    0.2
    """
    refused = check_number("refused", refused)
    accepted = check_number("accepted", accepted, above=refused)
    return min(1.0, check_number("r", r, above=0) / (accepted - refused))
