"""The names, arguments and config keys that each release documents, from its YAML file here."""

import inspect
from functools import cache
from pathlib import Path

import hydra
import pytest
import yaml
from hydra.utils import get_object
from omegaconf import OmegaConf

import vsexplore as vs
from vsexplore.cli.schema import CONFIG_DIRECTORY

RELEASES = {
    path.stem: yaml.safe_load(path.read_text())
    for path in sorted(Path(__file__).parent.glob("*.yaml"))
}
# The promises that were broken on purpose. CHANGELOG.md gives the upgrade steps.
CHANGED_DEFAULTS = {"vsexplore.Profiles": {"blend": 10}}


def each_of(section):
    cases = [
        pytest.param(name, promised, id=f"{release}-{name}")
        for release, interface in RELEASES.items()
        for name, promised in interface.get(section, {}).items()
    ]
    return pytest.mark.parametrize(("name", "promised"), cases)


@cache
def composed(*overrides):
    with hydra.initialize_config_dir(str(CONFIG_DIRECTORY), version_base="1.3"):
        return hydra.compose("config", list(overrides))


@each_of("signatures")
def test_every_name_takes_its_arguments_in_their_places(name, promised):
    found = get_object(name)
    if name.count(".") == 1:
        assert name.partition(".")[2] in vs.__all__
    by_place, _, by_name = (part.split() for part in promised.partition("*"))
    if by_place or by_name:
        signature = inspect.signature(found)
        bound = signature.bind(*by_place, **{keyword: keyword for keyword in by_name})
        assert all(key == value for key, value in bound.arguments.items())


@each_of("defaults")
def test_every_argument_keeps_its_default(name, promised):
    expected = promised | CHANGED_DEFAULTS.get(name, {})
    parameters = inspect.signature(get_object(name)).parameters
    assert {keyword: parameters[keyword].default for keyword in promised} == expected


@each_of("options")
def test_every_target_path_and_option_takes_its_keys(name, promised):
    target, *keys = promised.split()
    inspect.signature(get_object(target)).bind(**dict.fromkeys(keys))
    assert set(keys) <= set(composed(name)[name.partition("=")[0]].keys())


@pytest.mark.parametrize("release", RELEASES)
def test_every_key_and_experiment_composes(release):
    config = OmegaConf.to_container(composed())
    groups = ("applicants", "reasons", "space", "profiles")
    nested = {f"{group}.{key}" for group in groups for key in config[group]}
    assert set(RELEASES[release]["keys"].split()) <= {*config, *nested}
    assert all(composed(f"experiment={name}") for name in RELEASES[release]["experiments"].split())
    assert get_object("vsexplore.cli.sweeps.SweepGuard")
