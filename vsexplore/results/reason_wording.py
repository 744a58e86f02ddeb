"""What a verdict assumes about reasons, in plain words."""

from collections.abc import Iterator

from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.release.estimator import LeakEstimator
from vsexplore.release.notices import some_letters
from vsexplore.release.verifier import Finding
from vsexplore.samplers.choice import can_compare

_REFERENCES = {
    "all": "the average of all applicants",
    "passing": "the average of those who just pass",
    "given": "the row that you gave",
}


def reason_assumptions(estimator: LeakEstimator, finding: Finding) -> Iterator[str]:
    shown, notice = estimator.reasons, estimator.applicant.notice
    if shown is not None:
        yield f"Each refused example shows {_how_made(shown.candidates.reasoner)}"
    if notice is not None:
        yield f"Each refused applicant alone sees their notice, which has {_how_made(notice)}"
        examined = [len(each.best.liars.examined) for each in finding.estimates if each.best]
        if examined and min(examined) < estimator.liars.n_refused:
            yield (
                f"Each notice takes a version space of its own, so a random {min(examined):,} of "
                f"the {estimator.liars.n_refused:,} refused were judged. The bound includes that "
                "error."
            )
    if (shown or notice) and estimator.checker and not can_compare(estimator.checker):
        yield "The check under a second prior knows no reason."


def rule_departs(estimator: LeakEstimator, finding: Finding) -> bool:
    """Whether the lender's own rule gives reasons that are not the shortfalls. Those teach more
    than is measured to anyone who knows that rule."""
    shown, notice, given = estimator.reasons, estimator.applicant.notice, []
    if shown is not None:
        given += [shown.candidates[finding.release.kept], *shown.parts[1:]]
    if notice is not None:
        given.append(some_letters(notice, estimator.liars))
    return any(x.reasoner.method.rule is not None and x.are_untrue.any() for x in given)


def _how_made(reasoner: Reasoner) -> str:
    method, population = reasoner.method, reasoner.population
    text = (
        f"up to {method.count} reason{'s' * (method.count > 1)}, "
        f"{'the most important first' if method.ordered else 'in no order of importance'}. "
        "Applicants take them for the columns that fall furthest short of "
        f"{_REFERENCES[method.describe()['reference']]}, and know that profile."
    )
    if not population.can_be_asked:
        return f"{text} Exported scores cannot confirm that the reasons were made so."
    if method.rule is not None:
        return (
            f"{text} Where your rule departs from that, they learn only what is true of the model. "
            "Whoever knows the rule itself may learn more."
        )
    return text
