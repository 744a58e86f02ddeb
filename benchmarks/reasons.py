"""Reason codes on lenders' tables: `python -m benchmarks.reasons [table:model ...]`.

It designs a release as `benchmarks.designed` does at radius 0.15, but with a notice of four reasons
and two on each refused example.
"""

import sys
from functools import partial

import vsexplore as vs
from benchmarks.designed import case, figures, show
from benchmarks.harness import Clock, Figures, measure, share_cores

CASES = [f"{table}:{model}" for table in ("hmeq", "heloc") for model in ("logistic", "lightgbm")]


def designed(name: str, clock: Clock) -> Figures:
    model, X, space, signs = case(*name.split(":"))
    known = {"applicants": vs.Applicants(signs=signs, notice=vs.Reasons(4)), "space": space}
    with clock:
        result = vs.explore(model, X, 0.15, strategy="designed", reasons=vs.Reasons(2), **known)
    return figures(result)


def main() -> None:
    share_cores()
    for name in sys.argv[1:] or CASES:
        show(f"{name}:", measure(partial(designed, name)))


if __name__ == "__main__":
    main()
