"""The same steps on the CPU and on a GPU: `python -m benchmarks.devices`.

Each runs on the credit table, twice, and the second time counts. Every step returns NumPy arrays,
so a GPU has finished its work when the clock stops.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import vsexplore as vs
from benchmarks.harness import cores, credit_rows, reference_network
from vsexplore.core import ModelClass
from vsexplore.models.classes import LinearClass, NetworkClass

Step = Callable[[torch.device], object]


def steps() -> dict[str, Step]:
    dataset, rows = vs.credit_default(), credit_rows()
    shown = vs.KMedoids(300).select(rows)
    by_network = reference_network(dataset).margin(dataset.X.iloc[shown]) >= 0
    by_line = rows[shown].sum(axis=1) > 0

    def votes(
        sampler: vs.Sampler, model_class: ModelClass, labels: np.ndarray, device: torch.device
    ) -> np.ndarray:
        evidence, probes = vs.Evidence(rows[shown], labels), rows[:512].reshape(256, 2, -1)
        problem = vs.Problem(evidence, model_class, probes, device=device)
        return sampler.sample(problem, 0).accepts(rows[:5000])

    return {
        "KMedoids(300)": lambda device: vs.KMedoids(300).select(rows, device=device),
        "MMDCritic(300)": lambda device: vs.MMDCritic(300).select(rows, device=device),
        "Polytope(4000)": partial(votes, vs.Polytope(4000), LinearClass(), by_line),
        "Retrain(400)": partial(votes, vs.Retrain(400), NetworkClass(), by_network),
        "Retrain(6400)": partial(votes, vs.Retrain(6400), NetworkClass(), by_network),
        "Posterior(1000)": partial(votes, vs.Posterior(1000), NetworkClass(), by_network),
    }


def seconds(step: Step, device: torch.device) -> float:
    step(device)
    started = time.perf_counter()
    step(device)
    return time.perf_counter() - started


def main() -> None:
    devices = {f"{cores()} cores": torch.device("cpu")}
    if torch.cuda.is_available():
        devices[torch.cuda.get_device_name()] = torch.device("cuda")
    print(f"| step | {' | '.join(f'{name} (s)' for name in devices)} |")
    for name, step in steps().items():
        times = " | ".join(f"{seconds(step, device):.2f}" for device in devices.values())
        print(f"| `{name}` | {times} |", flush=True)


if __name__ == "__main__":
    main()
