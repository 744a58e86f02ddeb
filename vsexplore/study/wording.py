"""The verdict, its reasons and its assumptions in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

from vsexplore.explain.augmentation import Examples, FullRegion
from vsexplore.models.classes import CloneClass
from vsexplore.samplers.base import Sampler
from vsexplore.samplers.polytope import Polytope
from vsexplore.samplers.posterior import Posterior
from vsexplore.samplers.retrain import Retrain
from vsexplore.study.gauge import Reading
from vsexplore.study.judge import Judge
from vsexplore.study.options import Options, Plan, is_exact

_METRICS = {
    "max": "the worst boundary pair's certainty",
    "top5": "the mean certainty of the worst 5% of boundary pairs",
    "mean": "the mean certainty of the boundary pairs",
}
_MORE_DRAWS = "Take more draws (the sampler's n_samples or n_models)"


def sampler_name(sampler: Sampler) -> str:
    if isinstance(sampler, Polytope) and sampler.walk == "john":
        return "John's walk"
    names = {Polytope: "polytope", Retrain: "retraining", Posterior: "posterior"}
    return names.get(type(sampler), type(sampler).__name__)


def _figures(readings: Sequence[Reading], options: Options, bound: str) -> str:
    def figure(reading: Reading) -> str:
        limit = {
            "upper": f"at most {reading.upper:.3f}",
            "lower": f"at least {reading.lower:.3f}",
            "both": f"between {reading.lower:.3f} and {reading.upper:.3f}",
        }[bound]
        return f"{reading.value:.3f} ({limit}) by the {sampler_name(reading.sampler)} sampler"

    figures = " and ".join(map(figure, readings))
    return f"at radius {options.radius[-1]:g}, {_METRICS[options.metric]} is {figures}"


def safe(proof: Sequence[Reading], options: Options, noun: str) -> str:
    release = proof[0].release
    count = f"{len(release):,} of {len(release.kept):,} {noun}"
    return (
        f"{count} can be published. With them, {_figures(proof, options, 'upper')}, "
        f"within kappa = {options.kappa:g}."
    )


def unsafe_release(reading: Reading, options: Options) -> str:
    return (
        f"These rows teach applicants too much: {_figures([reading], options, 'lower')}, above "
        f"kappa = {options.kappa:g}. Withhold rows near the boundary, or let explore choose a "
        "release."
    )


def out_of_reach(best: Reading, options: Options, plan: Plan, n_earlier: int) -> str:
    untried = plan.strategy == "margin" and not isinstance(options.augmentation, FullRegion)
    targeted = " try strategy=targeted," if untried and is_exact(best.sampler) else ""
    earlier = (
        f" The {n_earlier:,} rows published earlier count at every level." if n_earlier else ""
    )
    return (
        f"kappa = {options.kappa:g} cannot be reached at any level. At the best one, with "
        f"{best.release.omitted_pct:.3g}% withheld, {_figures([best], options, 'lower')}.{earlier} "
        f"Add higher levels, take fewer explanations,{targeted} or accept a higher kappa."
    )


def undecided(reading: Reading, options: Options) -> str:
    where = f"With {len(reading.release):,} rows published"
    if reading.diagnostics.problem:
        name = sampler_name(reading.sampler)
        return (
            f"{where}, the {name} sampler's draws cannot be trusted. {reading.diagnostics.problem}"
        )
    return (
        f"{where}, {_figures([reading], options, 'both')}. That does not settle whether it is "
        f"within kappa = {options.kappa:g}. {_MORE_DRAWS}, or withhold more."
    )


def unvisited(best: Reading, options: Options) -> str:
    return (
        f"kappa = {options.kappa:g} cannot be reached at any level that bisection visited. At the "
        f"best one, {_figures([best], options, 'lower')}. The curve need not be monotone, so use "
        "search=scan to be sure."
    )


def why_withheld(verdict: str, plan: Plan | None, details: Mapping[str, Any]) -> str:
    if verdict != "safe" or plan is None:
        return f"the verdict is {verdict}"
    if details.get("strategy") == "targeted":
        return "no room for it within kappa"
    return "too near the boundary"


def assumptions(judge: Judge, plan: Plan | None) -> list[str]:
    case, options = judge.gauge.case, judge.gauge.options
    lines = [
        f"Applicants believe that the model is one of the {case.model_class} "
        f"({case.class_reason}).",
        f"Their prior: {judge.sampler.prior(case.model_class)}.",
    ]
    if judge.checker is not None:
        alone = isinstance(judge.checker, Posterior) and isinstance(
            options.augmentation, FullRegion
        )
        lines.append(
            "A safe release must also pass under a second prior: "
            f"{judge.checker.prior(case.model_class)}."
            + (" That check sees the published rows alone." if alone else "")
        )
    elif not is_exact(judge.sampler):
        why = "none exists for clones" if isinstance(case.model_class, CloneClass) else "it is off"
        lines.append(
            "Retrained models resemble one another and can understate the leak. No check against "
            f"the whole version space was made: {why}."
        )
    lines += [
        f"An applicant misreports by a distance of less than {options.radius[-1]:g}, and only when "
        f"that raises their chance of acceptance by more than {options.kappa:g}.",
        f"Boundary pairs come from the table's {len(case.table):,} rows. Applicants unlike any of "
        "them are not covered.",
        str(options.augmentation)
        if type(options.augmentation).__str__ is not object.__str__
        else f"Augmentation: {options.augmentation!r}.",
        "Applicants do not reason from which rows are missing, nor from their own decision.",
        "The bounds hold with 95% confidence for all pairs at once"
        + (", on draws that played no part in choosing the release." if plan else "."),
    ]
    if options.metric != "max":
        lines.append(f"The metric is an average ({options.metric}): single pairs may exceed kappa.")
    return lines


def release_notes(release: Examples | None) -> list[str]:
    if release is None:
        return []
    if len(release) == 0:
        return ["The release is empty: it is safe because it explains nothing."]
    if release.favourable.all() or not release.favourable.any():
        which = "accepted" if release.favourable.all() else "refused"
        return [
            f"Every row of the release is {which}, so it explains only that decision. "
            "More explanations, or strategy=margin in place of targeted, may show both."
        ]
    return []


def margin_region(options: Options) -> str:
    if options.margin_width is None:
        return f"people within {options.radius[-1]:g} of someone with the other decision"
    return f"people whose margin score is within {options.margin_width:g} of the cut-off"
