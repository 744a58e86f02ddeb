"""What the command can do. Each task is named by a file in conf/task."""

import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import check_count, check_number
from vsexplore._progress import stage
from vsexplore.api.coverage import compare_coverage
from vsexplore.api.settings import DEFAULTS, SHARED, Settings
from vsexplore.api.study import study
from vsexplore.api.unused import refuse_unused, unused
from vsexplore.api.version_space.survey import survey
from vsexplore.binding.schema import read_schema
from vsexplore.cli.build import LISTS, Job, Outcome
from vsexplore.cli.sources import ModelFile
from vsexplore.data.datasets import Dataset
from vsexplore.data.space import column_names
from vsexplore.errors import VsexploreError
from vsexplore.explain.kmedoids import KMedoids
from vsexplore.explain.sklearn_extra import import_cluster
from vsexplore.models.reference import Reference, as_file, fit_reference
from vsexplore.recording.provenance import Sources
from vsexplore.report.folder import SUMMARY, RunFolder
from vsexplore.report.headline import lacks_production_check, paragraphs
from vsexplore.report.provenance import InputFile
from vsexplore.report.record import public_tables
from vsexplore.report.result import Result, save_into
from vsexplore.report.storage import PRIVATE
from vsexplore.report.survey import PAGE
from vsexplore.samplers.choice import DefaultSampler
from vsexplore.tables.digest import sha256
from vsexplore.tables.frames import find_column, require_columns
from vsexplore.tables.text_columns import check_no_numbers_as_text

_MOST_PANELS = 16
_OF_THE_INPUTS = ("data", "model", "space", "groups", "decisions", "seed")


def _model_for(
    recipe: Any, dataset: Dataset, job: Job, *, needs_decisions: bool = True
) -> tuple[Any, dict[str, Any]]:
    """The model, and what the summary says of it beyond its own description."""
    if isinstance(recipe, ModelFile):
        return recipe.load(needs_decisions=needs_decisions), {}
    if not isinstance(recipe, Reference):
        return recipe, {}
    space = job.settings.space
    unused = [find_column(dataset.X, name) for name in space.identifiers]
    unused += require_columns(dataset.X, _own_groups(job, dataset), "groups")
    unused += require_columns(dataset.X, column_names(job.settings.decisions), "decisions")
    names = space.features or [name for name in dataset.X if name not in unused]
    with stage("Training the reference model"):
        features = replace(dataset, X=dataset.X[require_columns(dataset.X, names, "features")])
        check_no_numbers_as_text(features.X, features.X.columns)
        runtime = job.settings.runtime
        model, quality = fit_reference(
            recipe, features, runtime.seed, runtime.cache, runtime.device
        )
    return model, {"description": f"the reference {recipe} on {dataset.name}", **quality}


def _loaded(job: Job) -> tuple[Dataset, Any, Sources]:
    """The table, the model, and what the record says of where they came from."""
    paths = {"table": job.config["data"].get("path"), "model": job.config["model"].get("path")}
    paths |= {key: job.config[key] for key in LISTS}
    files: dict[str, InputFile] = {
        role: {"name": Path(path).name, "sha256": sha256(path)}
        for role, path in paths.items()
        if isinstance(path, str) and Path(path).expanduser().is_file()
    }
    dataset, trained = job.read_data(), {}
    model, about = _model_for(job.model, dataset, job)
    if isinstance(job.model, Reference):
        ending, content = as_file(model)
        trained[f"{PRIVATE}/model{ending}"] = content
    sources = Sources(config=job.config, files=files, about_model=about, model_files=trained)
    return dataset, model, sources


def _own_groups(job: Job, dataset: Dataset) -> tuple[Any, ...]:
    """The group columns of a user's table. A named data set keeps its groups apart."""
    are_names = dataset.groups is None and not isinstance(job.settings.groups, pd.DataFrame)
    return column_names(job.settings.groups) if are_names else ()


def _groups(job: Job, dataset: Dataset) -> Any:
    """As `explore` takes them. A saved run may hold labels of its own."""
    given = job.settings.groups
    if dataset.groups is None or isinstance(given, pd.DataFrame):
        return given
    if given is None:
        return dataset.groups
    return dataset.groups[require_columns(dataset.groups, column_names(given), "groups")]


def _without_groups(job: Job, dataset: Dataset, models: Iterable[Any]) -> pd.DataFrame:
    """The table less the group columns that no model reads."""
    groups = require_columns(dataset.X, _own_groups(job, dataset), "groups")
    schemas = [read_schema(model, dataset.X, job.settings.space, groups) for model in models]
    read = {name for schema in schemas for name in schema.features}
    read |= {
        row.name for schema in schemas for _, row in getattr(schema.model, "constants", None) or ()
    }
    return dataset.X.drop(columns=[name for name in groups if name not in read])


def _run_study(job: Job, settings: Settings, folder: RunFolder) -> Outcome:
    folder.check([SUMMARY])
    dataset, model, sources = _loaded(job)
    # What an experiment only offers goes back to its default.
    idle = {key: DEFAULTS[key] for key in unused(settings) if hasattr(settings, key)}
    published = job.data.read_list("published", settings.published, dataset.X)
    settings = replace(settings, groups=_groups(job, dataset), published=published, **idle)
    release = job.data.read_list("release", job.release, dataset.X)
    result = study(model, dataset.X, release, settings, sources)
    with stage("Writing the report"):
        save_into(folder, result, {})
    return Outcome(_printed(result, folder.path), result.verdict)


def _check_study(job: Job, settings: Settings) -> None:
    preset = job.config["preset"]
    offered = {
        "levels": tuple(preset.get("levels", ())),
        "sampler": DefaultSampler(preset.get("n_models"), preset.get("n_samples")),
    }
    asked = {key: x for key, x in vars(settings).items() if key not in offered or x != offered[key]}
    refuse_unused(settings, asked)
    own_class = isinstance(job.model, Reference) and job.model.model_class
    if own_class and settings.model_class is None and settings.asks_kappa:
        settings.sampler_for(own_class)


def _printed(result: Result, directory: Path) -> list[str]:
    """The answer to the paper's question comes first, where it was asked."""
    notes = (f"Note: {note}" for note in result.summary["notes"])
    lines = [
        textwrap.fill(paragraph, 100, subsequent_indent="  ", break_on_hyphens=False)
        for paragraph in (*reversed(paragraphs(result.summary)), *notes)
    ]
    if lacks_production_check(result.summary):
        lines.append("Not checked against production: name its recorded decisions with decisions=.")
    lines.append(f"Report:  {directory / 'report.html'}")
    if public_tables(result.summary):
        lines.append(f"Release: {directory / 'release.csv'}, and release.html beside it")
    return lines


class Explore:
    def keys(self, job: Job) -> Collection[str]:
        return (*_OF_THE_INPUTS, *DEFAULTS, "fail_unless_safe")

    def check(self, job: Job) -> None:
        if job.release is not None:
            raise VsexploreError(
                "release names rows to judge, which is task=audit. For rows that are public "
                "already, use published=PATH."
            )
        explainer = job.settings.explainer
        if isinstance(explainer, KMedoids) and explainer.backend != "native":
            import_cluster()
        _check_study(job, job.settings)

    def run(self, job: Job, folder: RunFolder) -> Outcome:
        return _run_study(job, job.settings, folder)


class Audit:
    def keys(self, job: Job) -> Collection[str]:
        return (*_OF_THE_INPUTS, *SHARED, "release", "fail_unless_safe")

    def check(self, job: Job) -> None:
        if job.release is None:
            raise VsexploreError("task=audit needs the rows to judge. Add release=PATH.")
        _check_study(job, self._settings(job))

    def run(self, job: Job, folder: RunFolder) -> Outcome:
        return _run_study(job, self._settings(job), folder)

    def _settings(self, job: Job) -> Settings:
        return Settings(**{name: getattr(job.settings, name) for name in SHARED})


@dataclass(frozen=True)
class VersionSpaces:
    levels: Sequence[float]
    columns: Sequence[str] | None
    rows: int

    def keys(self, job: Job) -> Collection[str]:
        examples = ("explainer",) if job.release is None else ("release", "decision_words")
        return (*_OF_THE_INPUTS, *examples, "model_class", "sampler", "augmentation")

    def check(self, job: Job) -> None:
        check_count("task.rows", self.rows)
        if not 1 <= len(self._levels) <= _MOST_PANELS:
            raise VsexploreError(f"task.levels must list 1 to {_MOST_PANELS} percentages.")
        if job.config["published"] is not None:
            raise VsexploreError("task=version_space takes one list of rows, as release=PATH.")

    def run(self, job: Job, folder: RunFolder) -> Outcome:
        folder.check([SUMMARY])
        dataset, model, sources = _loaded(job)
        found = survey(
            model,
            _without_groups(job, dataset, [model]),
            job.settings,
            release=job.data.read_list("release", job.release, dataset.X),
            levels=self._levels,
            columns=self.columns,
            n_points=self.rows,
            sources=sources,
        )
        found.save_into(folder, sources.model_files)
        return Outcome([repr(found), f"Page: {folder.path / PAGE}, beside multiplicity.csv"])

    @property
    def _levels(self) -> list[float]:
        levels = column_names(self.levels)
        return sorted({check_number("task.levels", x, at_least=0, at_most=100) for x in levels})


@dataclass(frozen=True)
class Coverage:
    rows: int | None
    models: Mapping[str, Any] | None

    def keys(self, job: Job) -> Collection[str]:
        return set(_OF_THE_INPUTS) - {"model"} if self.models else _OF_THE_INPUTS

    def check(self, job: Job) -> None:
        if self.rows is not None:
            check_count("task.rows", self.rows)

    def run(self, job: Job, folder: RunFolder) -> Outcome:
        from vsexplore.report.coverage_page import save_coverage

        settings, dataset = job.settings, job.read_data()
        own_name = Path(job.model.path).stem if isinstance(job.model, ModelFile) else str(job.model)
        recipes = self.models or {own_name: job.model}
        models = {
            name: _model_for(recipe, dataset, job, needs_decisions=False)[0]
            for name, recipe in recipes.items()
        }
        comparison = compare_coverage(
            models,
            _without_groups(job, dataset, models.values()),
            space=settings.space,
            rows=self.rows,
            device=settings.device,
            seed=settings.seed,
        )
        with folder.replacing() as directory:
            lines = save_coverage(directory, comparison)
        return Outcome([*lines, f"Page: {folder.path / 'coverage.html'}, beside its tables"])


@dataclass(frozen=True)
class Theory:
    dimensions: Sequence[int]

    def keys(self, job: Job) -> Collection[str]:
        return ("radius", "kappa", "seed")

    def check(self, job: Job) -> None:
        for dimension in column_names(self.dimensions) or [self.dimensions]:
            check_count("task.dimensions", dimension, minimum=2)
        check_number("On the unit sphere, radius", job.settings.radius[-1], at_most=2)

    def run(self, job: Job, folder: RunFolder) -> Outcome:
        from vsexplore.recording.theory import theory_tables
        from vsexplore.report.figures.theory import save_theory

        settings, dimensions = job.settings, np.atleast_1d(self.dimensions).tolist()
        found = theory_tables(dimensions, settings.radius, settings.kappa, settings.seed)
        with folder.replacing() as directory:
            lines = save_theory(directory, found)
        return Outcome([*lines, f"Tables and figures: {folder.path}"])
