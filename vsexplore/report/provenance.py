"""The part of a record that says which run this is, and how to repeat it."""

from typing import Any, NotRequired, TypedDict


class Provenance(TypedDict):
    id: str
    created: str
    data_sha256: str
    seed: int
    settings: dict[str, Any]
    versions: dict[str, str]
    config: NotRequired[dict[str, Any]]
