"""Making a command line mean what its author meant, before Hydra reads it."""

import json
import os
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from vsexplore.cli.schema import CONFIG_DIRECTORY
from vsexplore.errors import VsexploreError

_PATH_KEY = re.compile(r"\+*(.*\.path|release|published|cache|hydra\.(run|sweep)\.dir)")
_WORDS_KEY = re.compile(r"\+*(publisher|subject)")
BY_COLUMN = {
    "model.knock_outs": "{Debt too high:dti > 43,Under age:age < 18}",
    "space.steps": "{income:5000,age:2}",
    "space.directions": "{income:up,debt:down}",
    "space.limits": "{income:[0,250000],age:[18,99]}",
    "space.special": "{score:[-9,-8],age:[999]}",
    "space.derived": "{dti:100*debt/income,equity:value-loan}",
    "space.values": "{term:[36,60],cards:[0,1,2]}",
    "space.labels": "{dti:Debt to income,term:Months}",
    "space.value_names": "{education:{1:school,2:university},home:{OWN:owns}}",
    "applicants.signs": "{income:up,debt:down}",
    "profiles.rounding": "{income:1000,age:5}",
    "model.headings": "{points:Final,unused:[Owner]}",
}
_SWEEP_FLAGS = {"-m", "--multirun", "hydra.mode=MULTIRUN"}


def tidied(arguments: list[str]) -> list[str]:
    """The arguments, with paths and plain words quoted where Hydra's grammar needs it."""
    arguments = [part for each in arguments for part in each.split("=", each.startswith("-"))]
    for place, (flag, folder) in enumerate(pairwise(arguments), 1):
        if flag in ("--config-dir", "-cd") and Path(folder).resolve() != CONFIG_DIRECTORY:
            _refuse_shadowed_files(Path(folder))
        if flag in ("--config-path", "-cp") and Path(folder).is_dir():
            arguments[place] = str(Path(folder).resolve())  # Hydra would look inside the package
    keys = [each.partition("=")[0].lstrip("+") for each in dict.fromkeys(arguments)]
    for option, example in BY_COLUMN.items():
        if keys.count(option) > 1 or any(key.startswith(f"{option}.") for key in keys):
            raise VsexploreError(f"Give all columns together: '{option}={example}'.")
    sweeping = not _SWEEP_FLAGS.isdisjoint(arguments)
    # Hydra refuses `++` before a group, and `strategy` is a key as well as a group.
    return [_quoted(re.sub(r"^\+\+(?=strategy=)", "", each), sweeping) for each in arguments]


def _quoted(argument: str, sweeping: bool) -> str:
    key, is_override, value = argument.partition("=")
    if not is_override or key.startswith("-") or value[:1] in "'\"" or value == "null":
        return argument
    if key.endswith(".dir"):  # a shell leaves this tilde alone, and so does Hydra
        value = os.path.expanduser(value)  # noqa: PTH111 - Path's would tidy the rest
    literal = (
        f"{key}='"
        + re.sub(r"(\\*)('|$)", lambda found: 2 * found[1] + (found[2] and "\\'"), value)
        + "'"
    )
    # In a sweep a comma separates values, unless the whole is one path.
    is_list = sweeping and "," in value and not key.endswith(".dir") and not Path(value).exists()
    if value == "," or _WORDS_KEY.fullmatch(key) or (_PATH_KEY.fullmatch(key) and not is_list):
        return literal
    try:
        OverridesParser.create().parse_override(argument)
    except HydraException as error:
        if value[0] == "[":
            return f"{key}={json.dumps(loosely_parsed(value), ensure_ascii=False)}"
        if is_list and value[0] != "{":
            raise VsexploreError(
                f"{argument} cannot be read. Quote each value that has an accent, a comma or a "
                f"bracket, and then the whole: \"{key}='âge','a,b'\"."
            ) from error
        return literal  # Hydra cannot quote a dictionary's keys, so `build` parses that
    return argument


def loosely_parsed(text: str) -> Any:
    """A list or dictionary as typed on a command line, whatever letters its names have."""
    try:
        return yaml.safe_load(re.sub(r":(?=[-\d.\[]|{|[^\s:,][^:,]*[,}])", ": ", text))
    except yaml.YAMLError as error:
        raise VsexploreError(
            f"{text} cannot be read. Write a list as [age,sex], and steps as {{income:5000}}."
        ) from error


def _refuse_shadowed_files(folder: Path) -> None:
    """Hydra would silently take the packaged file, where a user's has the same name."""
    for file in sorted(folder.rglob("*.yaml")):
        if (CONFIG_DIRECTORY / file.relative_to(folder)).exists():
            raise VsexploreError(
                f"{str(file)!r} has the name of one of vsexplore's own config files, so it "
                "would be ignored. Rename it."
            )
