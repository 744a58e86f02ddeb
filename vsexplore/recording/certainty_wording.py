"""Whether a release is within kappa, and what that assumes, in plain words."""

from collections.abc import Sequence

from vsexplore.applicants.kinds import ApplicantKind
from vsexplore.applicants.liars import could_flip
from vsexplore.applicants.signs import N_QUANTILES
from vsexplore.applicants.table_pairs import why_no_pairs
from vsexplore.core import Traits
from vsexplore.distancing.estimates import Estimate
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.distancing.grounds import Grounds
from vsexplore.distancing.verifier import Finding
from vsexplore.explain.augmentation import FullRegion, can_honour
from vsexplore.recording.facts import describe_augmentation
from vsexplore.samplers.choice import can_compare


def reason(grounds: Grounds, noun: str, advice: Estimate | None) -> str:
    """`noun` is what the candidates are called."""
    estimator, finding, deciding = grounds.estimator, grounds.finding, grounds.deciding
    population, liars, release = estimator.population, estimator.liars, finding.release
    if deciding is None:
        return why_no_pairs(population, estimator.moves.radius, invent=liars.invent)
    limit, obstacle = str(estimator.criterion), grounds.obstacle
    if obstacle is None:
        first = f"{len(release):,} of {len(release.kept):,} {noun} are kept"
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
    elif obstacle == "known already":
        first = f"{limit} is exceeded before any new row is published"
        with_rows = f"With {len(release):,} new rows, {_figures([deciding], 'both')}."
        rest = f"{with_rows} {_cause(grounds)} {_advice(advice, finding) if advice else ''}".strip()
    elif obstacle == "undecided":
        first, rest = _undecided(grounds, deciding)
    else:
        first, rest = _leaks(grounds, deciding, advice)
    rest = " ".join([rest, *(x for x in estimator.doubts if x not in population.doubts)]).strip()
    if (applicant := estimator.applicant).is_returning or len(applicant.signs):
        rest += f" This is about {_whom(applicant)}."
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


def _whom(applicant: ApplicantKind) -> str:
    n_signs = len(applicant.signs)
    known = f" who know {n_signs} sign{'s' if n_signs > 1 else ''}" if n_signs else ""
    return f"{applicant.name} applicants{known}"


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
        estimator.publication.augmentation, FullRegion
    )
    return f"{limit} cannot be reached at any level", (
        f"At the best one, with {finding.release.omitted_pct:.3g}% withheld, {figures}. {cause}"
        f"{_advice(advice, finding)}Fewer explanations"
        f"{' or strategy=targeted' if can_choose_rows else ''} may help."
    )


def _cause(grounds: Grounds) -> str:
    """How much of a leak is there without the release."""
    n_earlier, without = len(grounds.estimator.population.published), grounds.without
    known = f"the {n_earlier:,} rows published earlier" if n_earlier else "what they know anyway"
    if without is None:
        return "So few rows already show applicants which way to lie."
    if grounds.obstacle == "known already":
        return f"The cause is {known}: with no new row the figure is already {without.value:.3f}."
    return f"With only {known} the figure is {without.value:.3f}, and the new rows add the rest."


def _advice(advice: Estimate | None, finding: Finding) -> str:
    if advice is None:
        levels = "higher level or " if finding.beyond_levels else ""
        return f"No {levels}smaller radius was found to pass. "
    figure = f"{advice.value:.3f}, at most {advice.upper:.3f}"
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
    value, lower, upper = (f"{x:.3f}" for x in estimate.certainty)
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
    unsearched = f"Hardly any draw refuses {count:,} of the applicants, who count as certain. "
    return f"With {len(estimate.release):,} rows published, {_figures([estimate], 'both')}", (
        f"That does not settle whether it is within {estimate.criterion}. "
        f"{unsearched * bool(count)}Take more draws (the sampler's n_samples or n_models)."
    )


def assumptions(estimator: LeakEstimator) -> list[str]:
    population, augmentation = estimator.population, estimator.publication.augmentation
    model_class, criterion, checker = population.model_class, estimator.criterion, estimator.checker
    lines = [
        f"Applicants believe that the model is one of the {model_class} "
        f"({population.class_reason}).",
        f"Their prior: {estimator.sampler.prior(model_class)}.",
    ]
    if checker is not None:
        second = f"Kappa must also be met under a second prior: {checker.prior(model_class)}."
        if not can_honour(checker, augmentation):
            second += " That check sees the published rows alone."
        if estimator.has_comparisons and not can_compare(checker):
            second += " That check knows no sign or reason."
        lines.append(second)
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
        describe_augmentation(augmentation),
        *_about_applicants(estimator),
    ]
    if criterion.metric != "max":
        lines.append(
            f"The metric is an average ({criterion.metric}): single lies may exceed kappa."
        )
    return lines


def _about_applicants(estimator: LeakEstimator) -> list[str]:
    applicant = estimator.applicant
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
    return [*lines, f"The bounds hold with 95% confidence for all lies at once, {fresh}"]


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
    judges = " and ".join(Traits.of(judge).name for judge in estimator.lie_judges)
    return [
        f"A lie is any profile within that distance that keeps to the same rules. {accepted}",
        f"Each applicant's best lie was searched for, and judged by the {judges} sampler. A search "
        "can miss a better one.",
    ]
