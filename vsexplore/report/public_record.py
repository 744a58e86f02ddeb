"""The part of a record from which the page for applicants is made."""

from typing import TypedDict


class PublicFacts(TypedDict):
    publisher: str | None
    subject: str | None
    spreads: dict[str, float | None]
    """Of the columns that count in the page's search. Categories have none."""
    value_names: dict[str, dict[str, str]]
    """By column, and then by `public.value_key`."""
    share_a_label: list[str]
    """The columns that readers can tell apart only by their own names."""
    dummies: list[str]
    reason_columns: dict[str, list[str]]
    """The published columns behind each reason."""
