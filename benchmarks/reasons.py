"""Reason codes on lenders' tables: `python -m benchmarks.reasons [table:model ...]`.

Applicants are returning and know six signs, and the budget is 20. It designs a release without
reasons, and then with a notice of four and two on each refused example. It prints what the notice
alone costs, what each release adds, and the ratio of their CPU times.
"""

import sys
from dataclasses import replace
from functools import partial

import vsexplore as vs
from benchmarks.designed import case
from benchmarks.harness import Clock, Figures, measure, share_cores
from benchmarks.lenders import VERDICTS

CASES = [f"{table}:{model}" for table in ("hmeq", "heloc") for model in ("logistic", "lightgbm")]


def designed(name: str, has_reasons: bool, clock: Clock) -> Figures:
    model, X, space, covered = case(name)
    if has_reasons:
        applicants = replace(covered["applicants"], notice=vs.Reasons(4))
        covered |= {"applicants": applicants, "reasons": vs.Reasons(2)}
    with clock:
        result = vs.explore(model, X, space=space, strategy="designed", **covered)
    return result.summary["tempted"] | {
        "verdict": VERDICTS.index(result.verdict),
        "rows": len(result.release),
        "match": result.summary["match"]["mean"],
    }


def main() -> None:
    share_cores()
    print("| case | reasons | verdict | rows | match | tempted anyway | added | CPU seconds |")
    for name in sys.argv[1:] or CASES:
        runs = {x: measure(partial(designed, name, x)) for x in (False, True)}
        for has_reasons, found in runs.items():
            print(
                f"| {name} | {has_reasons} | {VERDICTS[int(found['verdict'])]} | "
                f"{found['rows']:.0f} | {found['match']:.2f} | {found['without']:.1f} | "
                f"{found['added']:.1f} (at most {found['upper']:.1f}) | "
                f"{found['cpu_seconds']:.0f} |"
            )
        ratio = runs[True]["cpu_seconds"] / runs[False]["cpu_seconds"]
        print(f"{name}: {ratio:.1f} times the time without reasons", flush=True)


if __name__ == "__main__":
    main()
