"""The version spaces of one set of examples, at some levels of margin-distancing."""

from collections.abc import Hashable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._progress import stage
from vsexplore._runtime import child_seed
from vsexplore._warnings import silenced
from vsexplore.api.settings import SearchSettings
from vsexplore.api.version_space.inputs import RowReader
from vsexplore.api.version_space.making import setting_of
from vsexplore.api.version_space.space import VersionSpace
from vsexplore.binding.population import bind
from vsexplore.core import Traits
from vsexplore.explain.candidates import pick_candidates
from vsexplore.explain.margin import keep_furthest, margin_ranks
from vsexplore.recording.provenance import Sources
from vsexplore.report.survey import TASK, Survey
from vsexplore.tables.digest import sha256

_GRID = 61


def survey(
    model: Any,
    X: pd.DataFrame,
    settings: SearchSettings,
    *,
    release: pd.DataFrame | None,
    levels: Sequence[float],
    columns: Sequence[Hashable] | None,
    n_points: int,
    sources: Sources,
) -> Survey:
    """The examples are the `release`, or else the explainer's."""
    runtime, choice = settings.runtime, settings.class_choice
    population = bind(
        model,
        X,
        settings.space,
        choice,
        decision_words=settings.decision_words,
        release=release,
        recorded=settings.decisions,
    )
    reader = RowReader(population.encoding, population.table.rows, list(X))
    setting = setting_of(population, reader, settings.sampler, settings.augmentation, runtime)
    table, examples = population.table, population.proposed
    if release is None:
        examples = pick_candidates(population, settings.explainer, runtime).examples
    ranks = margin_ranks(examples.points, examples.margins, table.points, table.favourable)
    rng = np.random.default_rng(child_seed(runtime.seed, "multiplicity"))
    points = table[rng.permutation(len(table))[:n_points]].rows
    plane = setting.slice(columns, None, _GRID) if columns or setting.has_a_slice else None

    rows, slices = [], []
    with stage("Sampling version spaces", len(levels)) as advance:
        for level in levels:
            known = examples[keep_furthest(examples.favourable, ranks, level)]
            with silenced():  # The table has each sampler's problem.
                space = VersionSpace(setting, known)
            about = {"omitted_pct": float(level), "n_released": len(known)}
            rows.append(about | space.multiplicity(points) | asdict(space.diagnostics))
            slices += [space._on(plane).assign(**about)] if plane else []
            advance()

    sampler, model_class = setting.prior.sampler, population.model_class
    summary = {
        "task": TASK,
        "n_points": len(points),
        "sampler": Traits.of(sampler).name,
        "prior": sampler.prior(model_class),
        "slice": plane and {"labels": plane.labels},
        "model": {
            "description": str(population.model),
            "assumed_class": str(model_class),
            **sources.about_model,
        },
        "record": {
            "seed": runtime.seed,
            "data_sha256": sha256(X),
            "files": sources.files,
            "config": sources.config,
        },
    }
    tables = {"multiplicity": pd.DataFrame(rows).astype({"rhat": float})}
    return Survey(
        summary, tables | ({"slice": pd.concat(slices, ignore_index=True)} if slices else {})
    )
