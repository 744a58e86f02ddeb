"""A run's settings as its record holds them: plain data, under the keys of the command's config.

What JSON cannot hold, or what a report must not show, is marked:

- `{STORED: file}` stands for a table, which may hold real people and so is kept under private/.
- `{OWN: name}` stands for a user's function or object, which is never saved.
- `{PAIRS: [[key, value], ...]}` is a mapping whose keys are not all text.

A result keeps the tables and the objects `aside`, by their dotted keys, such as "space.valid".
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import yaml

STORED, OWN, PAIRS = "_stored_", "_own_", "_pairs_"
TABLE_PREFIX = "settings."
_TASKS = {"explore": "vsexplore.cli.tasks.Explore", "audit": "vsexplore.cli.tasks.Audit"}


@dataclass(frozen=True)
class NotSaved:
    """What takes the place of a setting that a saved run does not hold."""

    name: str


def restored(plain: Any, aside: Mapping[str, Any], key: str = "") -> Any:
    """A copy of the settings, with what each mark stands for."""
    if isinstance(plain, list):
        return [restored(item, aside, key) for item in plain]
    if not isinstance(plain, Mapping):
        return plain
    if STORED in plain or OWN in plain:
        value = aside.get(key, NotSaved(plain.get(STORED) or plain[OWN]))
        return value.copy() if isinstance(value, pd.DataFrame) else value
    items = plain[PAIRS] if PAIRS in plain else plain.items()
    return {name: restored(value, aside, dotted(key, name)) for name, value in items}


def stored_keys(plain: Any, key: str = "") -> Iterator[str]:
    """The dotted keys of the settings that are stored tables."""
    if isinstance(plain, Mapping):
        yield from [key] if STORED in plain else ()
        for name, value in plain.items():
            yield from stored_keys(value, dotted(key, name))


def dotted(key: str, name: object) -> str:
    return f"{key}.{name}" if key else str(name)


def config_text(summary: Mapping[str, Any]) -> str:
    """A config by which the command repeats the run. A run from Python leaves the table and the
    model to the command line."""
    record = summary["record"]
    sources = {key: record["config"][key] for key in ("data", "model") if "config" in record}
    settings = {"task": {"_target_": _TASKS[summary["task"]]}} | sources
    settings |= record["settings"] | record["choice"]
    header = f"# Run by vsexplore {record['versions']['vsexplore']}\n"
    if not sources:
        header += _GROUPS_TO_CHOOSE
    return header + yaml.dump(settings, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


_GROUPS_TO_CHOOSE = """\
# Say where the table and the model are, as in data=file data.path=... model=file model.path=...
defaults:
- data: ???
- model: ???
- _self_
hydra:
  searchpath:
  - ${vsexplore_configs:}
"""


class _Dumper(yaml.SafeDumper):
    """Keeps text as text. Hydra would take 1e3 for a number, and ${...} for a call."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        escaped = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
        style = "'" if re.match(r"[-+.\d]", text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", escaped, style)


_Dumper.add_representer(str, _Dumper.represent_text)
