"""What the certainties assume, in plain words. They come from the record alone."""

from collections.abc import Iterator

from vsexplore.report.certainty_record import Findings

_WHY_NO_CHECK = {
    "off": "it is off.",
    "none exists": "none exists for clones.",
    "not reached": "no release got as far as that.",
}


def assumptions(found: Findings) -> Iterator[str]:
    asked = found["asked"]
    yield (
        f"Applicants believe that the model is one of the {asked['model_class']} "
        f"({asked['class_reason']})."
    )
    yield from _about_priors(found)
    yield (
        f"An applicant misreports by a distance of less than {asked['radius']:g}, and only when "
        f"that raises their chance of acceptance by more than {asked['kappa']:g}."
    )
    yield (
        f"Applicants are like the table's {found['table']['n_rows']:,} rows or the published ones. "
        "Others are not covered."
    )
    yield from _about_lies(found)
    yield asked["augmentation"]
    yield from _about_applicants(found)
    yield (
        "The bounds hold with 95% confidence for all lies at once, on draws that played no part in "
        "choosing the release or the lies."
    )
    if asked["metric"] != "max":
        yield f"The metric is an average ({asked['metric']}): single lies may exceed kappa."


def _about_priors(found: Findings) -> Iterator[str]:
    sampler, check = found["sampler"], found["check"]
    if sampler is not None:
        yield f"Their prior: {sampler['prior']}."
    if check is not None:
        whose = "Kappa must also be met under a second prior" if sampler else "Their prior"
        line = f"{whose}: {check['prior']}."
        if not check["sees_augmentation"]:
            line += " That check sees the published rows alone."
        if not check["sees_comparisons"]:
            line += " That check knows no sign or reason."
        yield line
    if sampler is not None and not sampler["exact"] and (why := found["why_no_check"]):
        yield (
            "Retrained models resemble one another and can understate the leak. No check against "
            f"the whole version space was made: {_WHY_NO_CHECK[why]}"
        )


def _about_lies(found: Findings) -> Iterator[str]:
    if not found["asked"]["invented"]:
        yield (
            "A lie lands exactly on another row of the table, or a published one. Real applicants "
            "can type any number, and may gain far more: lies=any counts that."
        )
        return
    accepted = (
        "Only lies that the model accepts count."
        if found["table"]["can_ask_model"]
        else "Exported scores cannot say which lies work, so all count as accepted, and the "
        "worst is held to kappa whatever the metric."
    )
    yield f"A lie is any profile within that distance that keeps to the same rules. {accepted}"
    drawn = filter(None, [found["sampler"], found["check"]])
    if judges := " and ".join(each["sampler"] for each in drawn if each["judged_lies"]):
        yield (
            f"Each applicant's best lie was searched for, and judged by the {judges} sampler. A "
            "search can miss a better one."
        )


def _about_applicants(found: Findings) -> Iterator[str]:
    asked = found["asked"]
    if asked["returning"]:
        pairs = " Table pairs are still measured as for those who have not applied, who gain less."
        yield (
            "Applicants know that they were refused, and do not reason from which rows are missing."
            + (pairs if found["table"]["n_pairs"] else "")
        )
    else:
        yield "Applicants do not reason from which rows are missing, nor from their own decision."
    if known := ", ".join(f"{label} ({way})" for label, way in asked["signs"]):
        yield (
            f"They know which way these columns help: {known}. That is taken to hold between "
            f"{asked['n_sign_quantiles']} quantiles of each, on a typical row."
        )
