"""Times `sample_cone` of whichever vsexplore is on the path: `python cone_draws.py FILE.npz`.

The file holds `cone`, `n` and `repeats`. The draws and their wall and CPU `seconds` replace them.
"""

import sys
import time

import numpy as np

from vsexplore import sample_cone
from vsexplore._runtime import child_seed

if __name__ == "__main__":
    with np.load(sys.argv[1]) as given:
        cone, n, repeats = given["cone"], int(given["n"]), int(given["repeats"])
    sample_cone(np.eye(1, min(cone.shape[1], 50)), 10)
    draws, seconds = [], []
    for seed in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        shuffled = sample_cone(cone, n, seed)
        seconds.append([time.perf_counter() - wall, time.process_time() - cpu])
        # Its shuffle is undone, since that would hide any correlation.
        order = np.random.default_rng(child_seed(seed, "order")).permutation(n)
        draws.append(shuffled[order.argsort()])
    np.savez(sys.argv[1], draws=draws, seconds=seconds)
