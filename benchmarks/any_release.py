"""Times one designed study, by public names alone, so that any release can run it as a script.

Its argument is a pickle of the study's inputs. It prints the wall and CPU seconds, and the verdict.
"""

import pickle
import sys
import time
from pathlib import Path

import vsexplore as vs


def main() -> None:
    fitted, cutoff, X, radius, space, signs = pickle.loads(Path(sys.argv[1]).read_bytes())
    model, space = vs.wrap(fitted, favourable=0, cutoff=cutoff), vs.FeatureSpace(**space)
    # A tiny study loads the libraries and compiles the kernels.
    vs.explore(model, X[:200], kappa=1, levels=[50], explainer=vs.KMedoids(20), space=space)
    known = {"space": space, "applicants": vs.Applicants(returning=True, signs=signs)}
    wall, cpu = time.perf_counter(), time.process_time()
    result = vs.explore(model, X, radius, strategy="designed", budget=20, **known)
    print(time.perf_counter() - wall, time.process_time() - cpu, result.verdict)


if __name__ == "__main__":
    main()
