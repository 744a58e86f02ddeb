"""The verdict, its reasons and its assumptions in plain words."""

from collections.abc import Sequence

from vsexplore.applicants.table_pairs import why_no_pairs
from vsexplore.core import Examples, Sampler, Traits
from vsexplore.explain.augmentation import FullRegion, can_honour
from vsexplore.release.estimates import Estimate
from vsexplore.release.estimator import LeakEstimator
from vsexplore.release.verifier import Finding

_METRICS = {
    "max": "the worst boundary pair's certainty",
    "top5": "the mean certainty of the worst 5% of boundary pairs",
    "mean": "the mean certainty of the boundary pairs",
}


def reason(finding: Finding, estimator: LeakEstimator, noun: str) -> str:
    """`noun` is what the candidates are called."""
    kappa, release = f"kappa = {estimator.criterion.kappa:g}", finding.release
    if len(estimator.moves) == 0:
        return why_no_pairs(estimator.population, estimator.moves.radius)
    if finding.is_safe:
        return (
            f"{len(release):,} of {len(release.kept):,} {noun} can be published. With them, "
            f"{_figures(finding.estimates, 'upper')}, within {kappa}."
        )
    if all(estimate.within for estimate in finding.estimates):
        return f"The figures are within {kappa}, but may hide a leak. " + " ".join(
            estimator.population.doubts
        )
    failed = [estimate for estimate in finding.estimates if not estimate.within][-1]
    if not failed.beyond:
        return _undecided(failed, kappa)
    leak = _figures([failed], "lower")
    if not finding.levels:
        return (
            f"These rows teach applicants too much: {leak}, above {kappa}. Withhold rows near the "
            "boundary, or let explore choose a release."
        )
    if finding.verdict == "inconclusive":
        return (
            f"{kappa} cannot be reached at any level that bisection visited. At the best one, "
            f"{leak}. The curve need not be monotone, so use search=scan to be sure."
        )
    n_earlier = len(estimator.population.published)
    earlier = f" The {n_earlier:,} rows published earlier count at every level." * bool(n_earlier)
    can_target = (
        Traits.of(failed.sample.sampler).exact
        and "n_released_by_margin" not in finding.details
        and not isinstance(estimator.augmentation, FullRegion)
    )
    return (
        f"{kappa} cannot be reached at any level. At the best one, with {release.omitted_pct:.3g}% "
        f"withheld, {leak}.{earlier} Add higher levels, take fewer explanations,"
        f"{' try strategy=targeted,' * can_target} or accept a higher kappa."
    )


def _figures(estimates: Sequence[Estimate], bound: str) -> str:
    def figure(estimate: Estimate) -> str:
        limit = {
            "upper": f"at most {estimate.upper:.3f}",
            "lower": f"at least {estimate.lower:.3f}",
            "both": f"between {estimate.lower:.3f} and {estimate.upper:.3f}",
        }[bound]
        sampler = Traits.of(estimate.sample.sampler).name
        return f"{estimate.value:.3f} ({limit}) by the {sampler} sampler"

    first, figures = estimates[0], " and ".join(map(figure, estimates))
    return f"at radius {first.moves.radius:g}, {_METRICS[first.criterion.metric]} is {figures}"


def _undecided(estimate: Estimate, kappa: str) -> str:
    where = f"With {len(estimate.release):,} rows published"
    if problem := estimate.diagnostics.problem:
        sampler = Traits.of(estimate.sample.sampler).name
        return f"{where}, the {sampler} sampler's draws cannot be trusted. {problem}"
    return (
        f"{where}, {_figures([estimate], 'both')}. That does not settle whether it is within "
        f"{kappa}. Take more draws (the sampler's n_samples or n_models), or withhold more."
    )


def why_withheld(finding: Finding) -> str:
    if not finding.is_safe:
        return f"the verdict is {finding.verdict}"
    reasons = {"margin": "too near the boundary", "targeted": "no room for it within kappa"}
    return reasons.get(finding.details.get("strategy", ""), "the strategy left it out")


def assumptions(estimator: LeakEstimator, checker: Sampler | None) -> list[str]:
    population, augmentation = estimator.population, estimator.augmentation
    model_class, criterion = population.model_class, estimator.criterion
    lines = [
        f"Applicants believe that the model is one of the {model_class} "
        f"({population.class_reason}).",
        f"Their prior: {estimator.sampler.prior(model_class)}.",
    ]
    if checker is not None:
        lines.append(
            f"A safe release must also pass under a second prior: {checker.prior(model_class)}."
            + " That check sees the published rows alone." * (not can_honour(checker, augmentation))
        )
    elif not Traits.of(estimator.sampler).exact:
        lines.append(
            "Retrained models resemble one another and can understate the leak. No check against "
            "the whole version space was made: "
            + ("it is off." if model_class.check else "none exists for clones.")
        )
    lines += [
        f"An applicant misreports by a distance of less than {estimator.moves.radius:g}, and only "
        f"when that raises their chance of acceptance by more than {criterion.kappa:g}.",
        f"Boundary pairs come from the table's {len(population.table):,} rows. Applicants unlike "
        "any of them are not covered.",
        str(augmentation)
        if type(augmentation).__str__ is not object.__str__
        else f"Augmentation: {augmentation!r}.",
        "Applicants do not reason from which rows are missing, nor from their own decision.",
        "The bounds hold with 95% confidence for all pairs at once, on draws that played no part "
        "in choosing the release.",
    ]
    if criterion.metric != "max":
        lines.append(
            f"The metric is an average ({criterion.metric}): single pairs may exceed kappa."
        )
    return lines


def release_notes(release: Examples) -> list[str]:
    if len(release) == 0:
        return ["The release is empty: it is safe because it explains nothing."]
    if release.favourable.all() or not release.favourable.any():
        which = "accepted" if release.favourable.all() else "refused"
        return [
            f"Every row of the release is {which}, so it explains only that decision. "
            "More explanations, or strategy=margin in place of targeted, may show both."
        ]
    return []


def margin_region(radius: float, width: float | None) -> str:
    if width is None:
        return f"people within {radius:g} of someone with the other decision"
    return f"people whose margin score is within {width:g} of the cut-off"
