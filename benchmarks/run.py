"""Run the benchmarks: `python -m benchmarks.run [case ...]`.

Writes `benchmarks.csv` (ratio = peer / ours) and `benchmarks_details.csv` (quality and memory).
Rows of cases that were not asked for are kept. A peer that is not installed is left out, and
named. The exit status is 1 if a side failed to run.
"""

import argparse
import functools
import importlib
import math
import multiprocessing
import platform
import re
import sys
import time
import traceback
from pathlib import Path

import pandas as pd
import torch

from benchmarks.harness import (
    ROOT,
    Comparison,
    Figures,
    Side,
    Unavailable,
    cores,
    measure,
    mixes,
    share_cores,
)
from vsexplore._files import write_atomically

MODULE_OF_CASE = {
    "ensemble": "ensemble",
    "ensemble_mixed": "ensemble",
    "posterior": "posterior",
    "cone": "cone",
    "kmedoids": "medoids",
    "mmd": "mmd",
    "pairs": "pairs",
    "command": "commands",
    "features": "commands",
    "default_run": "commands",
    "booster": "designed",
    "notice": "designed",
    "rows": "designed",
    "what_if": "designed",
}
SUMMARY = ["case", "peer", "ours_s", "peer_s", "ratio", "variant"]
DETAILS = ["case", "variant", "peer", "side", "setting", "figure", "value"]
UNPRINTED = ("seconds", "timed_seconds", "peak_mb")


@functools.cache
def measure_once(side: Side) -> Figures:
    """Rows that share a side share its measurement. Processes fork from one that holds nothing but
    the imports, which would otherwise take minutes in all."""
    return measure(side, "forkserver")


def comparisons_of(case: str) -> list[Comparison]:
    module = importlib.import_module(f"benchmarks.{MODULE_OF_CASE[case]}")
    return [comparison for comparison in module.COMPARISONS if comparison.case == case]


def timing(figures: Figures) -> str:
    if not mixes(figures):
        return "does not mix"
    return f"{'over ' if figures.get('lower_bound') else ''}{figures['seconds']:,.3f} s"


def listed(figures: Figures) -> str:
    return ", ".join(f"{name} {x:.6g}" for name, x in figures.items() if name not in UNPRINTED)


def race(comparison: Comparison) -> tuple[Figures, dict[str, Figures]]:
    """Our figures, and the peer's at each setting."""
    timed = measure_once if comparison.rounds == 1 else measure_once.__wrapped__
    rounds = [
        (timed(comparison.ours), {name: timed(x) for name, x in comparison.peer_settings.items()})
        for _ in range(comparison.rounds)
    ]
    rounds.sort(key=lambda run: run[0]["seconds"] / min(x["seconds"] for x in run[1].values()))
    return rounds[len(rounds) // 2]


def compare(comparison: Comparison) -> tuple[tuple, list[tuple], bool]:
    """Measure both sides and print the outcome: its summary row, its details, and if it is met."""
    ours, settings = race(comparison)
    best = min(settings, key=lambda name: (not mixes(settings[name]), settings[name]["seconds"]))
    peer = settings[best]
    ours_s, peer_s = (side["seconds"] if mixes(side) else math.nan for side in (ours, peer))
    ratio = peer_s / ours_s

    outcome, goal = f"ratio {ratio:,.2f}", f"at least {comparison.target:g} times as fast"
    if comparison.as_share:
        outcome, goal = f"share {1 / ratio:.3f}", f"at most {1 / comparison.target:.2g} of its time"
    checks = {goal: ratio >= comparison.target}
    if not mixes(peer):
        outcome, checks = "no ratio", {"ours mixes": mixes(ours)}
    checks |= {words: holds(ours, peer) for words, holds in comparison.conditions.items()}
    name = comparison.name
    print(f"{name}: ours {timing(ours)}, {comparison.peer} {timing(peer)} ({best}), {outcome}")
    for words, met in checks.items():
        print(f"    {'met   ' if met else 'MISSED'} {words}")
    print(f"    ours: {listed(ours)}\n    peer: {listed(peer)}", flush=True)

    sides: list[tuple[str, str, Figures]] = [("ours", "", ours)]
    sides += [("peer", setting, figures) for setting, figures in settings.items()]
    details = [
        (comparison.case, comparison.variant, comparison.peer, side, setting, figure, value)
        for side, setting, figures in sides
        for figure, value in {**figures, "cores": cores()}.items()
    ]
    summary = (comparison.case, comparison.peer, ours_s, peer_s, ratio, comparison.variant)
    return summary, details, all(checks.values())


def replace_case(path: Path, case: str, rows: list[tuple], columns: list[str]) -> None:
    """Put `rows` in place of the file's earlier rows for `case`."""
    if path.exists():
        earlier = pd.read_csv(path).reindex(columns=columns)
        rows = [*earlier[earlier["case"] != case].itertuples(index=False, name=None), *rows]
    rank = {name: position for position, name in enumerate(MODULE_OF_CASE)}
    table = pd.DataFrame(sorted(rows, key=lambda row: rank.get(row[0], len(rank))), columns=columns)
    write_atomically(path, table.to_csv(index=False, float_format="%.7g"))


def processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.machine()}, {torch.backends.cpu.get_cpu_capability()}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(MODULE_OF_CASE)}; default: all")
    parser.add_argument("--output", type=Path, default=ROOT / "outputs", help="the folder")
    arguments = parser.parse_args()
    if unknown := [case for case in arguments.cases if case not in MODULE_OF_CASE]:
        parser.error(f"there is no case {unknown[0]!r}. Choose from {', '.join(MODULE_OF_CASE)}.")

    share_cores()
    multiprocessing.set_forkserver_preload(["benchmarks.harness"])
    print(f"{processor()}. Cores for each side: {cores()}")
    started = time.perf_counter()
    outcomes: list[bool] = []
    failures: list[str] = []
    left_out: list[str] = []
    for case in arguments.cases or MODULE_OF_CASE:
        summary, details = [], []
        for comparison in comparisons_of(case):
            try:
                row, figures, met = compare(comparison)
            except Unavailable as reason:
                left_out.append(f"Left out {comparison.name} against {comparison.peer}: {reason}.")
                continue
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

    for line in dict.fromkeys(left_out):
        print(line)
    print(
        f"{sum(outcomes)} of {len(outcomes)} targets met, in "
        f"{(time.perf_counter() - started) / 60:.1f} minutes. Figures are in {arguments.output}."
    )
    if failures:
        print(f"Failed to run: {'; '.join(failures)}.", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
