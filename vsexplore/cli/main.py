"""The `vsexplore` command. Until a job starts, it imports none of the slow libraries."""

import os
import sys

import hydra
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig

from vsexplore.cli.arguments import tidied
from vsexplore.cli.failures import CRASHED, INTERRUPTED, USER_ERRORS, refuse
from vsexplore.cli.schema import CONFIG_DIRECTORY
from vsexplore.cli.startup import import_libraries
from vsexplore.cli.sweeps import report_sweep
from vsexplore.errors import VsexploreError


def main() -> None:
    # Otherwise Hydra prints errors itself, and exits with 1 whatever their kind.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    status = 0
    try:
        sys.argv[1:] = tidied(sys.argv[1:])
        if not {"--help", "-h"}.isdisjoint(sys.argv):
            _spare_copies()
        hydra.main(str(CONFIG_DIRECTORY), "config", version_base="1.3")(_start_job)()
    except USER_ERRORS as error:
        status = refuse(error)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = CRASHED
    except OSError as error:
        remedy = "Check that path, or choose another folder with hydra.run.dir=FOLDER."
        status = refuse(VsexploreError(f"{error}. {remedy}"))
    except KeyboardInterrupt:
        print(
            "vsexplore: Stopped. The same command resumes from what has finished.", file=sys.stderr
        )
        status = INTERRUPTED
    finally:
        status = max(status, report_sweep())
    sys.exit(status)


def _spare_copies() -> None:
    """To list the groups, Hydra copies all its schemas a hundred times, and changes none."""
    vars(ConfigStore.instance())["__deepcopy__"] = lambda _: ConfigStore.instance()


def _start_job(config: DictConfig) -> None:
    import_libraries()
    from vsexplore.cli.job import run_job

    run_job(config)
