"""What the command can do. Each task is named by a file in conf/task."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from vsexplore._checks import check_count, check_number
from vsexplore._progress import stage
from vsexplore.api.coverage import compare_coverage
from vsexplore.api.settings import SearchSettings, Settings
from vsexplore.api.study import DEFAULTS, audit, explore
from vsexplore.api.unused import refuse_unused, unused
from vsexplore.api.version_space.survey import survey
from vsexplore.binding.schema import read_schema
from vsexplore.cli.build import Job, Outcome
from vsexplore.cli.sources import ModelFile
from vsexplore.data.datasets import Dataset
from vsexplore.data.space import column_names
from vsexplore.errors import VsexploreError
from vsexplore.explain.kmedoids import KMedoids
from vsexplore.explain.profiles import Profiles
from vsexplore.explain.sklearn_extra import import_cluster
from vsexplore.models.reference import Reference, as_file, fit_reference
from vsexplore.report.folder import SUMMARY, RunFolder
from vsexplore.report.headline import lacks_production_check, paragraphs
from vsexplore.report.record import public_tables
from vsexplore.report.result import Result, save_into
from vsexplore.report.storage import PRIVATE
from vsexplore.report.survey import PAGE
from vsexplore.samplers.choice import DefaultSampler
from vsexplore.tables.frames import find_column, require_columns
from vsexplore.tables.text_columns import check_no_numbers_as_text

_MOST_PANELS = 16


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


def _model_files(job: Job, model: Any) -> dict[str, bytes]:
    """Only a model that the run trained is saved with it."""
    if not isinstance(job.model, Reference):
        return {}
    ending, content = as_file(model)
    return {f"{PRIVATE}/model{ending}": content}


def _own_groups(job: Job, dataset: Dataset) -> tuple[Any, ...]:
    """The group columns of a user's table. A named data set keeps its groups apart."""
    return column_names(job.config["groups"]) if dataset.groups is None else ()


def _without_groups(job: Job, dataset: Dataset, models: Iterable[Any]) -> pd.DataFrame:
    """The table less the group columns that no model reads."""
    groups = require_columns(dataset.X, _own_groups(job, dataset), "groups")
    schemas = [read_schema(model, dataset.X, job.settings.space, groups) for model in models]
    read = {name for schema in schemas for name in schema.features}
    read |= {
        row.name for schema in schemas for _, row in getattr(schema.model, "constants", None) or ()
    }
    return dataset.X.drop(columns=[name for name in groups if name not in read])


class _StudyTask:
    study: Callable[..., Result]
    settings: type[Settings]

    def check(self, job: Job) -> None:
        refuse_unused(self._own_settings(job), _given(job), DEFAULTS)
        own_class = isinstance(job.model, Reference) and job.model.model_class
        if own_class and job.settings.model_class is None and job.settings.asks_kappa:
            job.settings.sampler_for(own_class)

    def run(self, job: Job, folder: RunFolder) -> Outcome:
        folder.check([SUMMARY])
        dataset = job.read_data()
        groups: Any = list(_own_groups(job, dataset)) or dataset.groups
        if dataset.groups is not None and job.config["groups"] is not None:
            groups = groups[require_columns(groups, column_names(job.config["groups"]), "groups")]
        paths = {key: job.config[key] for key in ("published", "release")}
        lists = {
            key: job.data.read_list(key, path, dataset.X) for key, path in paths.items() if path
        }
        model, about = _model_for(job.model, dataset, job)
        settings = self._own_settings(job)
        keywords = {key: x for key, x in vars(settings).items() if key not in unused(settings)}
        result = self.study(model, dataset.X, groups=groups, **lists, **keywords)
        result.summary["model"] |= cast(Any, about)
        result.summary["record"]["config"] = job.config
        with stage("Writing the report"):
            save_into(folder, replace(result, model_files=_model_files(job, model)))
        return Outcome(_printed(result, folder.path), result.verdict)

    def _own_settings(self, job: Job) -> Settings:
        return self.settings.among(vars(job.settings))


def _given(job: Job) -> dict[str, Any]:
    """The settings, less those that ask for nothing and those that an experiment only offers."""
    preset = job.config["preset"]
    offered = {
        "explainer": job.settings.explainer,
        "profiles": Profiles(blend=1),
        "levels": tuple(preset.get("levels", ())),
        "sampler": DefaultSampler(preset.get("n_models"), preset.get("n_samples")),
    }
    given = vars(job.settings)
    return {key: x for key, x in given.items() if key not in offered or x != offered[key]}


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


class Explore(_StudyTask):
    study, settings = staticmethod(explore), SearchSettings

    def check(self, job: Job) -> None:
        if job.config["release"] is not None:
            raise VsexploreError(
                "release names rows to judge, which is task=audit. For rows that are public "
                "already, use published=PATH."
            )
        if (
            isinstance(job.settings.explainer, KMedoids)
            and job.settings.explainer.backend != "native"
        ):
            import_cluster()
        super().check(job)


class Audit(_StudyTask):
    study, settings = staticmethod(audit), Settings

    def check(self, job: Job) -> None:
        if job.config["release"] is None:
            raise VsexploreError("task=audit needs the rows to judge. Add release=PATH.")
        super().check(job)


@dataclass(frozen=True)
class VersionSpaces:
    levels: Sequence[float]
    columns: Sequence[str] | None
    rows: int

    def check(self, job: Job) -> None:
        check_count("task.rows", self.rows)
        if not 1 <= len(self._levels) <= _MOST_PANELS:
            raise VsexploreError(f"task.levels must list 1 to {_MOST_PANELS} percentages.")
        if job.config["published"] is not None:
            raise VsexploreError("task=version_space takes one list of rows, as release=PATH.")

    def run(self, job: Job, folder: RunFolder) -> Outcome:
        folder.check([SUMMARY])
        dataset, path = job.read_data(), job.config["release"]
        model, about = _model_for(job.model, dataset, job)
        found = survey(
            model,
            _without_groups(job, dataset, [model]),
            job.settings,
            release=job.data.read_list("release", path, dataset.X) if path else None,
            levels=self._levels,
            columns=self.columns,
            n_points=self.rows,
        )
        found.summary["model"] |= about
        found.summary["record"]["config"] = job.config
        found.save_into(folder, _model_files(job, model))
        return Outcome([repr(found), f"Page: {folder.path / PAGE}, beside multiplicity.csv"])

    @property
    def _levels(self) -> list[float]:
        levels = column_names(self.levels)
        return sorted({check_number("task.levels", x, at_least=0, at_most=100) for x in levels})


@dataclass(frozen=True)
class Coverage:
    rows: int | None
    models: Mapping[str, Any] | None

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
