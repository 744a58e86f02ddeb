import logging
import sys

import pytest
import torch

from vsexplore.cli.main import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `vsexplore` in this process and an empty folder. Gives its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "0")
    root, threads = logging.getLogger(), torch.get_num_threads()
    monkeypatch.setattr(root, "handlers", [])
    level = root.level

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["vsexplore", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    yield run
    root.setLevel(level)
    torch.set_num_threads(threads)
