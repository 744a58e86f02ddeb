"""The part of a record from which the page for applicants is made."""

from typing import TypedDict


class PublicFacts(TypedDict):
    publisher: str | None
    subject: str | None
    spreads: dict[str, float | None]
    """Of the columns that count in the page's search. Categories have none."""
