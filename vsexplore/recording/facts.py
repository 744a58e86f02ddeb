"""The summary's entries that let the pages speak plainly."""

from typing import Any

from vsexplore.applicants.one_column import one_column_lies
from vsexplore.recording.sentences import lie_sizes
from vsexplore.recording.study import Study
from vsexplore.tables.frames import thinned


def about_the_data(study: Study, margin_width: float | None) -> dict[str, Any]:
    population, game = study.population, study.game
    encoding, n_refused = population.encoding, int((~population.table.favourable).sum())
    codes = {
        str(feature.name): [[*each] for each in special.items()]
        for feature in encoding.visible.features
        if (special := getattr(feature, "special", None))
    }
    if len(game.players):
        options = game.background.reach.options
    else:  # The accepted then show which columns could move.
        options = list(
            one_column_lies(game.rules, encoding.values(thinned(population.table.rows, 1000)))
        )
    sizes = lie_sizes(game.rules, options)
    typed = [f.name for f in encoding.features if f.width and f.name not in encoding.formulas]
    return {
        "n_rows": len(population.table),
        "n_refused": n_refused,
        "n_examined": len(game.players),
        "n_pairs": len(study.measurement.estimator.moves) if study.measurement else 0,
        "n_could_flip": round(n_refused * study.in_reach.mean()) if n_refused else 0,
        "reach": _reach(study),
        "lie_sizes": list(sizes.values()),
        "verified": [encoding.label(name) for name in typed if name not in sizes],
        "features": encoding.describe(),
        "unpublished": [str(name) for name in encoding.columns if name not in encoding.published],
        "labels": {str(name): encoding.label(name) for name in encoding.labels},
        "codes": codes,
        "decisions": list(population.decisions.words),
        "margin_region": _margin_region(study, margin_width),
    }


def signs_to_declare(study: Study) -> dict[str, str] | None:
    """The model's main signs, if the user declared none."""
    game = study.game
    if game.threat.signs or not game.can_be_played:
        return None
    return game.background.likely_signs.in_words() or None


def _reach(study: Study) -> str:
    """How far the count of applicants in reach can be trusted. Unless the model is linear in what
    they type, a search can miss someone's only working lie."""
    if not study.game.can_be_played:
        return "unknown"
    is_straight = study.game.background.is_linear and not study.population.encoding.formulas
    return "exact" if is_straight else "at least"


def _margin_region(study: Study, width: float | None) -> str:
    if width is not None:
        return f"people whose margin score is within {width:g} of the cut-off"
    if study.measurement is None:
        return "refused people who are in reach of a lie"
    return f"people within {study.game.threat.radius:g} of someone with the other decision"
