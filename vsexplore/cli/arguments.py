"""Making a command line mean what its author meant, before Hydra reads it."""

import re
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from vsexplore.cli.schema import CONFIG_DIRECTORY
from vsexplore.errors import VsexploreError

_PATH_KEY = re.compile(r"\+*(.*\.path|release|published|cache|hydra\.(run|sweep)\.dir)")
_SWEEP_FLAGS = {"-m", "--multirun", "hydra.mode=MULTIRUN"}


def tidied(arguments: list[str]) -> list[str]:
    """The arguments, with paths and plain words quoted where Hydra's grammar needs it."""
    _refuse_shadowed_files(arguments)
    sweeping = not _SWEEP_FLAGS.isdisjoint(arguments)
    return [_quoted(argument, sweeping) for argument in arguments]


def _quoted(argument: str, sweeping: bool) -> str:
    key, is_override, value = argument.partition("=")
    if not is_override or key.startswith("-") or value[:1] in "'\"" or value == "null":
        return argument
    literal = (
        f"{key}='"
        + re.sub(r"(\\*)('|$)", lambda found: 2 * found[1] + (found[2] and "\\'"), value)
        + "'"
    )
    # In a sweep a comma separates values, unless the whole is one path.
    is_list = sweeping and "," in value and not key.endswith(".dir") and not Path(value).exists()
    if value == "," or (_PATH_KEY.fullmatch(key) and not is_list):
        return literal
    try:
        OverridesParser.create().parse_override(argument)
    except HydraException as error:
        if value[0] in "[{" or is_list:
            raise VsexploreError(
                f"{argument} cannot be read. Quote each name or path that has an accent, a comma "
                f"or a bracket, and then the whole: \"{key}=['âge','a,b']\" for a list, or "
                f"\"{key}='âge','a,b'\" for a sweep."
            ) from error
        return literal
    return argument


def _refuse_shadowed_files(arguments: list[str]) -> None:
    """Hydra would silently take the packaged file, where a user's has the same name."""
    words = [
        part for argument in arguments for part in argument.split("=", argument.startswith("-"))
    ]
    for flag, folder in zip(words, words[1:], strict=False):
        if flag in ("--config-dir", "-cd") and Path(folder).resolve() != CONFIG_DIRECTORY:
            for file in sorted(Path(folder).rglob("*.yaml")):
                if (CONFIG_DIRECTORY / file.relative_to(folder)).exists():
                    raise VsexploreError(
                        f"{str(file)!r} has the name of one of vsexplore's own config files, so it "
                        "would be ignored. Rename it."
                    )
