"""Run the benchmarks: `python -m benchmarks.run [case ...]`.

Writes `benchmarks.csv` (ratio = peer / ours) and `benchmarks_details.csv` (quality and memory).
Rows of cases that were not asked for are kept. The exit status is 1 if a side failed to run.
"""

import argparse
import functools
import importlib
import sys
import traceback
from pathlib import Path

import pandas as pd

from benchmarks.harness import ROOT, Comparison, Figures, cores, measure, share_cores
from vsexplore._files import write_atomically

MODULE_OF_CASE = {
    "ensemble": "ensemble",
    "ensemble_mixed": "ensemble",
    "cone": "cone",
    "kmedoids": "medoids",
    "mmd": "mmd",
    "pairs": "pairs",
}
SUMMARY = ["case", "peer", "ours_s", "peer_s", "ratio"]
DETAILS = ["case", "variant", "peer", "side", "setting", "figure", "value"]

# Rows that share a side share its measurement.
measure_once = functools.cache(measure)


def comparisons_of(case: str) -> list[Comparison]:
    module = importlib.import_module(f"benchmarks.{MODULE_OF_CASE[case]}")
    return [comparison for comparison in module.COMPARISONS if comparison.case == case]


def compare(comparison: Comparison) -> tuple[tuple, list[tuple], bool]:
    """Measure both sides and print the outcome: its summary row, its details, and if it is met."""
    ours = measure_once(comparison.ours)
    settings = {name: measure_once(side) for name, side in comparison.peer_settings.items()}
    best = min(settings, key=lambda name: settings[name]["seconds"])
    peer = settings[best]
    ratio = peer["seconds"] / ours["seconds"]

    checks = {f"at least {comparison.target:g} times as fast": ratio >= comparison.target}
    checks |= {words: holds(ours, peer) for words, holds in comparison.conditions.items()}
    name = f"{comparison.case} {comparison.variant}".strip()
    print(
        f"{name}: ours {ours['seconds']:.3g} s, {comparison.peer} {peer['seconds']:,.3f} s "
        f"({best}), ratio {ratio:,.1f}"
    )
    for words, met in checks.items():
        print(f"    {'met   ' if met else 'MISSED'} {words}", flush=True)

    sides: list[tuple[str, str, Figures]] = [("ours", "", ours)]
    sides += [("peer", setting, figures) for setting, figures in settings.items()]
    details = [
        (comparison.case, comparison.variant, comparison.peer, side, setting, figure, value)
        for side, setting, figures in sides
        for figure, value in {**figures, "cores": cores()}.items()
    ]
    summary = (comparison.case, comparison.peer, ours["seconds"], peer["seconds"], ratio)
    return summary, details, all(checks.values())


def replace_case(path: Path, case: str, rows: list[tuple], columns: list[str]) -> None:
    """Put `rows` in place of the file's earlier rows for `case`."""
    if path.exists():
        earlier = pd.read_csv(path)
        rows = [*earlier[earlier["case"] != case].itertuples(index=False, name=None), *rows]
    rank = {name: position for position, name in enumerate(MODULE_OF_CASE)}
    table = pd.DataFrame(sorted(rows, key=lambda row: rank.get(row[0], len(rank))), columns=columns)
    write_atomically(path, table.to_csv(index=False, float_format="%.7g"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(MODULE_OF_CASE)}; default: all")
    parser.add_argument("--output", type=Path, default=ROOT / "outputs", help="the folder")
    arguments = parser.parse_args()
    if unknown := [case for case in arguments.cases if case not in MODULE_OF_CASE]:
        parser.error(f"there is no case {unknown[0]!r}. Choose from {', '.join(MODULE_OF_CASE)}.")

    share_cores()
    print(f"Cores for each side: {cores()}")
    outcomes: list[bool] = []
    failures: list[str] = []
    for case in arguments.cases or MODULE_OF_CASE:
        summary, details = [], []
        for comparison in comparisons_of(case):
            try:
                row, figures, met = compare(comparison)
            except Exception:  # a peer that crashes must not cost the other rows
                traceback.print_exc()
                failures.append(f"{case} against {comparison.peer}")
                met = False
            else:
                summary.append(row)
                details += figures
            outcomes.append(met)
        replace_case(arguments.output / "benchmarks.csv", case, summary, SUMMARY)
        replace_case(arguments.output / "benchmarks_details.csv", case, details, DETAILS)

    print(f"{sum(outcomes)} of {len(outcomes)} targets met. Figures are in {arguments.output}.")
    if failures:
        print(f"Failed to run: {'; '.join(failures)}.", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
