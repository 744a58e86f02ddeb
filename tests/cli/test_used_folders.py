import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from cases import applicants

import vsexplore as vs
from vsexplore.report import page

SCORES = ["model=scores", "model.column=pd", "model.cutoff=0.08", "model.favourable=below"]
RUN = ["data=file", "data.path=table.csv", *SCORES, "model_class=linear", "experiment=smoke"]
RUN += ["budget=1000", "gaming=false", "cache=null", "allow_real_rows=true"]
AUDIT = [*RUN, "task=audit"]
RUN += ["levels=[0]", "explainer.k=8", "baseline=false"]
TABLE = applicants(200)[0].assign(
    pd=lambda rows: (rows["debt ratio"] - rows["income"] / 5e4 + 1) / 5
)


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "report_files", lambda *_: {"report.html": ""})
    TABLE.to_csv(tmp_path / "table.csv", index=False)


def content(folder):
    files = (path for path in Path(folder).rglob("*") if path.suffix != ".log")
    return {str(path): path.read_bytes() for path in files if path.is_file()}


@pytest.mark.slow
def test_a_folder_keeps_its_run_and_settings_until_another_is_whole(command):
    assert command(*RUN, "hydra.run.dir=r")[0] == 0
    before = content("r")
    assert {"r/release.csv", "r/.hydra/config.yaml", "r/.hydra/hydra.yaml"} <= set(before)
    assert command(*RUN, "space.immutable=nope", "hydra.run.dir=r")[0] == 2
    assert content("r") == before

    status, _, err = command(*AUDIT, "release=r/release.csv", "hydra.run.dir=r")
    assert status == 2 and "release.csv, which is an input of this run" in err
    assert content("r") == before

    assert command(*RUN, "seed=7", "hydra.run.dir=r")[0] == 0
    assert "seed=7" in Path("r/.hydra/overrides.yaml").read_text()
    vs.load("r").save("r")
    assert not Path("r/.hydra/overrides.yaml").exists()


@pytest.mark.slow
def test_gather_counts_only_the_latest_sweep(command):
    sweep = ["-m", *RUN, "hydra.sweep.dir=s"]
    assert command(*sweep, "seed=0,1,2")[0] == 0
    status, _, err = command(*sweep, "space.immutable=nope,housing")
    assert status == 2 and "1 of 2 jobs failed" in err
    status, out, _ = command("task=gather", "task.path=s", "hydra.run.dir=all")
    assert "Gathered 1 jobs" in out and "finish: '0'" in out and "earlier sweep: '2'" in out
    assert set(pd.read_csv("all/verdicts.csv")["job"]) == {1}
    assert Path("s/2/release.csv").exists()
    # Another task's results replace a run too.
    assert command("task=gather", "task.path=s", "hydra.run.dir=s/2")[0] == 0
    assert not Path("s/2/release.csv").exists()


@pytest.mark.slow
def test_the_readers_options_reach_the_lists(command, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    rows = TABLE.assign(housing=TABLE["housing"].replace("own", "своё"), notes="1")
    rows.loc[0, "notes"] = "call back"
    rows["debt ratio"] = rows["debt ratio"].map("{:.1%}".format).str.replace(".", ",")
    rows.to_csv("table.csv", index=False, sep=";", decimal=",", encoding="cp1251")
    listed = rows[:6].assign(income=rows["income"].map("{:,.0f}".format).str.replace(",", "."))
    listed.drop(columns="pd").to_csv("list.csv", index=False, sep=";", encoding="cp1251")
    own = [*AUDIT, "data.decimal=,", "data.encoding=cp1251", "space.identifiers=notes"]

    status, _, err = command(*own, "release=list.csv")
    assert status == 2 and "line 2, column 'debt ratio'" in err and "data.percent=" in err
    own.append("data.percent=fraction")
    assert command(*own, "release=list.csv", "hydra.run.dir=~/r")[0] == 0
    release = vs.load("r").release.sort_index()
    pd.testing.assert_frame_equal(
        release[["income", "debt ratio"]], TABLE[:6][["income", "debt ratio"]], check_dtype=False
    )
    # release.csv has a form of its own, and a list may need options of its own.
    with pd.ExcelWriter("book.xlsx") as book:
        for name in ("Q1", "Q2"):
            release[:2].to_excel(book, sheet_name=name, index=False)
    again = [*own, "release=r/release.csv", "published=book.xlsx", "hydra.run.dir=again"]
    assert "goes in data.published" in command(*again)[2]
    assert command(*again, "data.published={sheet:Q2}")[0] == 0
    assert set(vs.load("again").release["income"]) == set(release["income"])


@pytest.mark.parametrize("start", [["-m", "vsexplore"], ["bin/vsexplore"]], ids=" ".join)
def test_ctrl_c_during_the_imports_prints_one_line(tmp_path, monkeypatch, start):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "vsexplore").write_text("from vsexplore.cli.main import main; main()")
    for folder in (tmp_path, tmp_path / "bin"):
        (folder / "numpy.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    run = subprocess.run(
        [sys.executable, *start, "seed=1"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (run.returncode, run.stderr) == (130, "vsexplore: Stopped.\n")


@pytest.mark.parametrize(("argument", "status"), [("--help", 0), ("kapa=0.1", 2)])
def test_help_and_a_mistyped_key_need_no_slow_import(tmp_path, argument, status):
    (tmp_path / "numpy.py").write_text("raise SystemExit(9)")
    run = subprocess.run(
        [sys.executable, "-m", "vsexplore", argument], cwd=tmp_path, capture_output=True
    )
    assert run.returncode == status


@pytest.mark.slow
def test_a_hydra_callback_can_use_the_package_before_the_job_starts(tmp_path):
    (tmp_path / "own.py").write_text("from vsexplore import coverage; exit(7 * callable(coverage))")
    arguments = [sys.executable, "-m", "vsexplore", "+hydra.callbacks.own._target_=own.Callback"]
    assert subprocess.run(arguments, cwd=tmp_path).returncode == 7
