"""The part of a record that says which run this is, and how to repeat it."""

from typing import Any, NotRequired, TypedDict


class InputFile(TypedDict):
    name: str
    sha256: str


class Provenance(TypedDict):
    """Earlier releases wrote only `created`, `seed`, `versions` and `config` in this form."""

    id: str
    """It is drawn at random, so it may be published."""
    created: str
    seed: int
    data_sha256: str
    """`vs.sha256` of the table as the study was given it."""
    decisions_sha256: str
    """`vs.sha256` of whether the model accepts each of its rows."""
    release_sha256: str | None
    """Of release.csv, if there is one."""
    files: dict[str, InputFile]
    """Any `table`, `model`, `release` and `published` that the command read."""
    settings: dict[str, Any]
    """The keywords of an audit that judges as the run did. stored_settings.py gives their form."""
    choice: dict[str, Any]
    """In the same form, the keywords by which the rows were chosen, or an audit's `release`."""
    used: dict[str, Any]
    """The `device`, and where certainty was measured, the `sampler` and the `check`."""
    versions: dict[str, str]
    config: NotRequired[dict[str, Any]]
    """The command's, as it was composed."""
