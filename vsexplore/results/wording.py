"""The verdict, its reasons and its assumptions in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vsexplore.applicants.kinds import Applicant
from vsexplore.applicants.liars import could_flip
from vsexplore.applicants.signs import N_QUANTILES
from vsexplore.applicants.table_pairs import why_no_pairs
from vsexplore.certainty.odds import Tempted
from vsexplore.core import Examples, Traits
from vsexplore.explain.augmentation import FullRegion, can_honour
from vsexplore.release.estimates import Estimate
from vsexplore.release.estimator import LeakEstimator
from vsexplore.release.grounds import Grounds
from vsexplore.release.verifier import Finding
from vsexplore.results import headline
from vsexplore.samplers.choice import can_compare

_PUBLISHABLE = "can be published"


def reason(grounds: Grounds, noun: str, advice: Estimate | None) -> str:
    """`noun` is what the candidates are called."""
    estimator, finding, deciding = grounds.estimator, grounds.finding, grounds.deciding
    population, liars, release = estimator.population, estimator.liars, finding.release
    if deciding is None:
        return why_no_pairs(population, estimator.moves.radius, invent=liars.invent)
    limit, obstacle = str(estimator.criterion), grounds.obstacle
    if obstacle is None:
        first = f"{len(release):,} of {len(release.kept):,} {noun} {_PUBLISHABLE}"
        rest = f"With them, {_figures(finding.estimates, 'upper')}, within {limit}."
    elif obstacle == "doubt":
        first, rest = f"The figures are within {limit}, but may hide a leak", ""
    elif obstacle == "unconfirmed":
        first = f"No release was confirmed within {limit}"
        rest = "Take more draws, or add higher levels."
    elif obstacle == "draws":
        sampler = Traits.of(deciding.sample.sampler).name
        first = f"With {len(release):,} rows, the {sampler} sampler's draws cannot be trusted"
        rest = deciding.diagnostics.problem
    elif finding.designs:
        first, rest = _no_design(grounds, deciding)
    elif obstacle == "known already":
        first = f"{limit} is exceeded before any new row is published"
        with_rows = f"With {len(release):,} new rows, {_figures([deciding], 'both')}."
        rest = f"{with_rows} {_cause(grounds)} {_advice(advice, finding) if advice else ''}".strip()
    elif obstacle == "undecided":
        first, rest = _undecided(grounds, deciding)
    else:
        first, rest = _leaks(grounds, deciding, advice)
    rest = " ".join([rest, *population.doubts]).strip()
    if (applicant := estimator.applicant).is_returning or len(applicant.signs):
        rest += f" This verdict is about {_whom(applicant)}."
    if liars.invent:
        return f"{first}. {rest}"
    n_seen, n_refused = (
        could_flip(liars, estimator.moves).sum(),
        (~population.table.favourable).sum(),
    )
    return (
        f"{first}, counting only the {n_seen:,} of {n_refused:,} refused applicants who can copy "
        f"another row (lies=table). {rest}"
    )


def coverage(finding: Finding, returning: Estimate | None) -> str:
    """What follows a verdict about first-time applicants."""
    if returning is None:
        return ""
    found = f"{returning.criterion.subject('lie')} is {_figure(returning, 'both')}"
    if returning.diagnostics.problem or np.isnan(returning.value):
        found = "the draws could not show what they gain"
    whom = "returning applicants, who know that they were refused"
    if not finding.is_safe:
        return f" For {whom}, {found}."
    if returning.within:
        return f" It is within that limit for {whom}, too: {found}."
    return (
        f" It is safe for first-time applicants only. For {whom}, {found}. To cover them, say "
        "applicants='returning', or applicants.returning=true on the command line"
        + (
            "; a budget then limits how many the release may newly tempt."
            if returning.criterion.n_examined is None
            else "."
        )
    )


def _whom(applicant: Applicant) -> str:
    n_signs = len(applicant.signs)
    known = f" who know {n_signs} sign{'s' * (n_signs > 1)}" * bool(n_signs)
    notice = applicant.notice and applicant.notice.method.count
    told = f", each with a notice of {notice} reason{'s' * (notice > 1)}" if notice else ""
    return f"{applicant.name} applicants{known}{told}"


def _leaks(grounds: Grounds, leak: Estimate, advice: Estimate | None) -> tuple[str, str]:
    estimator, finding = grounds.estimator, grounds.finding
    limit, figures = str(estimator.criterion), _figures([leak], "lower")
    cause = f"{_cause(grounds)} " if grounds.without else ""
    if not finding.levels:
        return "These rows teach applicants too much", (
            f"With them, {figures}, above {limit}. {cause}{_advice(advice, finding)}Withhold rows "
            "near the boundary, or let explore choose a release."
        )
    if grounds.obstacle == "bisection":
        return f"{limit} cannot be reached at any level that bisection visited", (
            f"At the best one, {figures}. The curve need not be monotone, so use "
            "search=scan to be sure."
        )
    can_choose_rows = Traits.of(estimator.sampler).exact and not isinstance(
        estimator.augmentation, FullRegion
    )
    return f"{limit} cannot be reached at any level", (
        f"At the best one, with {finding.release.omitted_pct:.3g}% withheld, {figures}. {cause}"
        f"{_advice(advice, finding)}Fewer explanations"
        f"{' or strategy=designed' * can_choose_rows} may help."
    )


def _no_design(grounds: Grounds, deciding: Estimate) -> tuple[str, str]:
    """What the smallest design costs, and how much of that was there without it."""
    limit, n_rows = str(grounds.estimator.criterion), len(grounds.finding.release)
    passes = "passes" if deciding.beyond else "was shown to pass"
    return f"No designed release {passes} {limit}", (
        f"With the smallest, of {n_rows} rows, {_figures([deciding], 'both')}. {_cause(grounds)}"
    )


def _cause(grounds: Grounds) -> str:
    """How much of a leak is there without the release."""
    n_earlier, without = len(grounds.estimator.population.published), grounds.without
    known = f"the {n_earlier:,} rows published earlier" if n_earlier else "what they know anyway"
    figures = grounds.deciding and grounds.deciding.figures
    if isinstance(figures, Tempted):
        return f"That is on top of {figures.without:.1f} in 1,000 who are tempted by {known}."
    if without is None:
        return "So few rows already show applicants which way to lie."
    if grounds.obstacle == "known already":
        return (
            f"The cause is {known}: with no new row the figure is already {without.value:.3f}. "
            "To limit only what new rows add, set a budget."
        )
    return f"With only {known} the figure is {without.value:.3f}, and the new rows add the rest."


def completed(summary: Mapping[str, Any]) -> dict[str, Any]:
    """The summary, whose reason now opens with any warning, and ends with the match."""
    parts = [summary["reason"]]
    if summary["verdict"] == "safe" and (flaw := headline.flaw(summary)):
        parts = ["{}, as {}.".format(*flaw), parts[0].replace(_PUBLISHABLE, "pass", 1)]
    if summary["verdict"] == "safe" and summary["rule_departs"]:
        parts.append(headline.UNKNOWN_RULE)
    if summary["verdict"] == "safe" or summary["task"] == "audit":
        parts.append(headline.match(summary))
    return {**summary, "reason": " ".join(filter(None, parts))}


def _advice(advice: Estimate | None, finding: Finding) -> str:
    worst = max(finding.estimates, key=lambda each: each.upper)
    if advice is None and worst.criterion.n_examined is not None:
        return f"They would need a budget of about {np.ceil(worst.upper):g}. "
    if advice is None:
        levels = "higher level or " * bool(finding.beyond_levels)
        return f"No {levels}smaller radius was found to pass. "
    digits = advice.criterion.digits
    figure = f"{advice.value:.{digits}f}, at most {advice.upper:.{digits}f}"
    if advice.release is finding.release:
        return (
            f"The largest radius found at which these {len(advice.release):,} rows pass is "
            f"{advice.moves.radius:g} ({figure}); use it only if your checks catch larger lies. "
        )
    level = advice.release.omitted_pct
    return (
        f"Withholding {level:g}% would pass, with {len(advice.release):,} rows ({figure}): confirm "
        f"it with levels=[{level:g}]. "
    )


def _figure(estimate: Estimate, bound: str) -> str:
    value, lower, upper = (f"{x:.{estimate.criterion.digits}f}" for x in estimate.figures[:3])
    limits = {
        "upper": f"at most {upper}",
        "lower": f"at least {lower}",
        "both": f"between {lower} and {upper}",
    }
    return f"{value} ({limits[bound]}) by the {Traits.of(estimate.sample.sampler).name} sampler"


def _figures(estimates: Sequence[Estimate], bound: str) -> str:
    parts = []
    for invented, kind in ((True, "lie"), (False, "boundary pair")):
        if own := [each for each in estimates if each.moves.invented == invented]:
            figures = " and ".join(_figure(each, bound) for each in own)
            parts.append(f"{own[0].criterion.subject(kind)} is {figures}")
    return f"at radius {estimates[0].moves.radius:g}, {', and '.join(parts)}"


def _undecided(grounds: Grounds, estimate: Estimate) -> tuple[str, str]:
    """It does not advise withholding more, which can raise the leak as well as lower it."""
    count = grounds.n_unsearched
    unsearched = f"Hardly any draw refuses {count:,} of the applicants, who count as tempted. "
    return f"With {len(estimate.release):,} rows published, {_figures([estimate], 'both')}", (
        f"That does not settle whether it is within {estimate.criterion}. "
        f"{unsearched * bool(count)}Take more draws (the sampler's n_samples or n_models)."
    )


def why_withheld(finding: Finding) -> str:
    if not finding.is_safe:
        return f"the verdict is {finding.verdict}"
    reasons = {
        "margin": "too near the boundary",
        "targeted": "no room for it within the limit",
        "designed": "not part of the design",
    }
    return reasons.get(finding.details.get("strategy", ""), "the strategy left it out")


def assumptions(estimator: LeakEstimator) -> list[str]:
    population, augmentation = estimator.population, estimator.augmentation
    model_class, criterion, checker = population.model_class, estimator.criterion, estimator.checker
    lines = [
        f"Applicants believe that the model is one of the {model_class} "
        f"({population.class_reason}).",
        f"Their prior: {estimator.sampler.prior(model_class)}.",
    ]
    if checker is not None:
        lines.append(
            f"A safe release must also pass under a second prior: {checker.prior(model_class)}."
            + " That check sees the published rows alone." * (not can_honour(checker, augmentation))
            + " That check knows no sign."
            * (len(estimator.applicant.signs) > 0 and not can_compare(checker))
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
        f"Applicants are like the table's {len(population.table):,} rows or the published ones. "
        "Others are not covered.",
        *_about_lies(estimator),
        str(augmentation)
        if type(augmentation).__str__ is not object.__str__
        else f"Augmentation: {augmentation!r}.",
        *_about_applicants(estimator),
    ]
    lines.append(
        "The model's decisions were not checked against production's recorded ones. To check "
        "them, name their column with decisions=."
        if population.checked_against is None
        else f"The model's decisions equal production's, recorded in "
        f"{population.checked_against!r}, on every row of the table."
    )
    if criterion.metric != "max":
        lines.append(
            f"The metric is an average ({criterion.metric}): single lies may exceed kappa."
        )
    return lines


def _about_applicants(estimator: LeakEstimator) -> list[str]:
    applicant, liars = estimator.applicant, estimator.liars
    pairs = " Table pairs are still measured as for those who have not applied, who gain less."
    lines = [
        "Applicants know that they were refused, and do not reason from which rows are missing."
        + pairs * bool(len(estimator.moves))
        if applicant.is_returning
        else "Applicants do not reason from which rows are missing, nor from their own decision."
    ]
    if signs := applicant.signs.in_words():
        labels = {str(x): label for x, label in estimator.population.encoding.labels.items()}
        known = ", ".join(f"{labels.get(x, x)} ({way})" for x, way in signs.items())
        lines.append(
            f"They know which way these columns help: {known}. That is taken to hold between "
            f"{N_QUANTILES} quantiles of each, on a typical row."
        )
    fresh = "on draws that played no part in choosing the release or the lies."
    if estimator.criterion.n_examined is None:
        return [*lines, f"The bounds hold with 95% confidence for all lies at once, {fresh}"]
    lines.append(
        "The budget counts the table's refused applicants who have a lie above kappa with the "
        + (
            "release, and had none without it. Some were tempted anyway, and single lies may "
            "exceed kappa."
            if estimator.is_reach_known
            else "release. Exported scores cannot say whose lies worked before, so all count."
        )
    )
    if liars.scale > 1:
        lines.append(
            f"A random {len(liars.examined):,} of the {liars.n_refused:,} refused were examined. "
            "Counts are scaled to the table, and the bound includes that error."
        )
    return [*lines, f"The bound on that count holds with 95% confidence, {fresh}"]


def _about_lies(estimator: LeakEstimator) -> list[str]:
    if not estimator.liars.invent:
        return [
            "A lie lands exactly on another row of the table, or a published one. Real applicants "
            "can type any number, and may gain far more: lies=any counts that."
        ]
    accepted = (
        "Only lies that the model accepts count."
        if estimator.population.can_be_asked
        else "Exported scores cannot say which lies work, so all count as accepted, and the "
        "worst is held to kappa whatever the metric."
    )
    encoding = estimator.population.encoding
    further = ", with derived columns worked out again" * bool(encoding.formulas)
    if encoding.valid is not None:
        further += f", and only where {encoding.valid.source if encoding.valid.tree else 'valid'}"
    judges = " and ".join(Traits.of(judge).name for judge in estimator.lie_judges)
    return [
        "A lie is any profile that keeps to the feature space's rules: its mutable columns, "
        f"directions, limits, whole numbers and special codes{further}. {accepted}",
        f"Each applicant's best lie was searched for, and judged by the {judges} sampler. A search "
        "can miss a better one.",
    ]


def release_notes(release: Examples) -> list[str]:
    if len(release) == 0:
        return ["The release is empty: it is safe because it explains nothing."]
    if release.favourable.all() or not release.favourable.any():
        which = "accepted" if release.favourable.all() else "refused"
        return [
            f"Every row of the release is {which}, so it explains only that decision. "
            "More explanations, or a higher min_shown, may show both."
        ]
    return []


def margin_region(estimator: LeakEstimator, width: float | None) -> str:
    if width is not None:
        return f"people whose margin score is within {width:g} of the cut-off"
    if estimator.criterion.n_examined is not None:
        return "refused people who are in reach of a lie"
    return f"people within {estimator.moves.radius:g} of someone with the other decision"
