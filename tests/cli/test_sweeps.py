import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import submitit
import torch

import vsexplore as vs
from vsexplore._version import VERSION
from vsexplore.report import page

QUICK = ["experiment=smoke", "gaming=false", "baseline=false"]
STORED = Path(__file__).parents[1] / "compatibility" / "runs"


@pytest.fixture(autouse=True)
def without_reports(monkeypatch):
    monkeypatch.setattr(page, "report_files", lambda *_: {"report.html": ""})


def launch(directory, *arguments):
    return subprocess.Popen([sys.executable, "-m", "vsexplore", *arguments], cwd=directory)


@pytest.mark.slow
def test_twelve_jobs_finish_and_gather_into_one_table_and_figure(command):
    grid = [
        "explainer=kmedoids,mmd_critic",
        "augmentation=none,gaussian_ball,full_region",
        "sampler=random_init,hyperparameters",
    ]
    status, out, err = command("-m", *QUICK, *grid)
    assert status == 0 and "All 12 jobs finished" in out, err
    assert command("task=gather", "hydra.run.dir=all")[0] == 0
    table = pd.read_csv("all/comparison.csv")
    assert (
        table.groupby(["explainer", "augmentation", "sampler"]).size().tolist() == [4 * 2 * 3] * 12
    )
    assert Path("all/comparison.png").read_bytes().startswith(b"\x89PNG")
    for kind, column in (("agreement", "within"), ("groups", "share_of_margin")):
        assert command("task=gather", f"task.table={kind}", f"hydra.run.dir={kind}")[0] == 0
        assert pd.read_csv(f"{kind}/comparison.csv")[column].max() <= 1


LINEAR = [*QUICK, "model=logistic", "data.rows=600", "explainer.k=12", "levels=[0,50]"]


@pytest.mark.slow
def test_each_jobs_verdict_is_printed_and_saved_and_any_table_gathers(command):
    assert command("-m", *LINEAR, "kappa=0.01,0.95", "hydra.sweep.dir=outputs/s")[0] == 0
    status, out, _ = command("task=gather", "task.table=lies", "hydra.run.dir=all")
    html = Path("all/comparison.html").read_text(encoding="utf-8")
    verdicts, lies = (pd.read_csv(f"all/{name}.csv") for name in ("verdicts", "comparison"))
    assert status == 0 and verdicts["within_kappa"].tolist() == [False, True]
    assert verdicts["verdict"].tolist() == ["unsafe"] * 2 and not verdicts["n_released"].any()
    assert list(verdicts).index("within_kappa") < list(verdicts).index("verdict")
    assert "job within kappa certainty verdict obstacle" in " ".join(out.split())
    assert verdicts["kappa"].tolist() == [0.01, 0.95]
    for job, row in enumerate(verdicts.itertuples()):
        result = vs.load(f"outputs/s/{job}")
        assert result.summary["record"]["versions"]["vsexplore"] == VERSION
        assert VERSION in html and VERSION in Path("all/.hydra/config.yaml").read_text()
        (judged,) = result.tables["match"].query("group == 'everyone'")["mean"]
        bounds = result.tables["diagnostics"].query(f"n_released == {row.n_judged}")
        assert (row.n_judged, row.limit) == (len(result.judged), 20)
        assert row.obstacle == result.summary["obstacle"]
        assert row.match == pytest.approx(judged)
        assert (bounds["value"] - row.certainty).abs().min() < 1e-9
        assert row.leak == pytest.approx(result.tables["attackers"]["added"].max())
        leak = f"{row.leak:.1f} ({row.lower:.1f} to {row.upper:.1f})"
        answer = f"{'yes' if job else 'no'} {row.certainty:.3f}"
        rows = f"{row.n_judged} {result.summary['distancing']['leak']['omitted_pct']:g}%"
        line = f"{job} {answer} unsafe {row.obstacle} {rows} {leak} 20 {judged:.0%} kappa="
        assert line in " ".join(out.split()) and leak in html
        own = lies.query(f"job == {job}")["value"]
        assert own.tolist() == pytest.approx(result.tables["lies"]["value"].tolist())

    assert command("task=gather", "task.table=attackers", "hydra.run.dir=all")[0] == 0
    assert len(pd.read_csv("all/comparison.csv").query("job == 1")) == len(
        result.tables["attackers"]
    )
    assert not Path("all/comparison.png").exists()
    status, _, err = command("task=gather", "task.table=lie", "hydra.run.dir=all")
    assert status == 2 and "a table 'lie'" in err and "'lies'" in err


@pytest.mark.slow
def test_a_sweep_of_budgets_leads_with_the_verdict_and_gathers_only_safe_releases(command):
    assert command("-m", *LINEAR, "allow_real_rows=true", "budget=0,1000")[0] == 0
    status, out, err = command("task=gather", "task.table=release", "hydra.run.dir=all")
    verdicts = pd.read_csv("all/verdicts.csv")
    assert status == 0 and "job verdict obstacle rows" in " ".join(out.split()), err
    assert (verdicts["verdict"] == "safe").tolist() == [False, True]
    assert verdicts["limit"].tolist() == [0, 1000] and verdicts["within_kappa"].isna().all()
    (gathered,) = Path("all").rglob("comparison.csv")
    assert pd.read_csv(gathered)["job"].tolist() == [1] * verdicts["n_judged"][1]
    assert command("task=gather")[0] == 0


@pytest.mark.slow
def test_a_table_that_may_hold_people_is_gathered_apart(command):
    assert command("-m", *LINEAR, "kappa=0.95", "hydra.sweep.dir=s")[0] == 0
    assert command("task=gather", "task.path=s", "task.table=judged", "hydra.run.dir=all")[0] == 0
    assert list(Path("all").rglob("comparison.csv")) == [Path("all/private/comparison.csv")]
    assert Path("all/private/README.txt").read_text().startswith("PERSONAL DATA")
    assert "MostRecentBillAmount" not in Path("all/comparison.html").read_text(encoding="utf-8")


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize("release", sorted(path.name for path in STORED.iterdir()))
def test_a_sweep_of_an_earlier_release_gathers_and_must_be_judged_again(command, release):
    for job in "01":
        shutil.copytree(STORED / release, f"sweep/{job}")
        Path(f"sweep/{job}/.hydra").mkdir()
        Path(f"sweep/{job}/.hydra/overrides.yaml").write_text(f"- seed={job}")
    Path("sweep/multirun.yaml").write_text("{}")
    status, out, err = command("task=gather", "task.path=sweep", "hydra.run.dir=all")
    assert status == 0 and out.count("judge again") >= 2, err
    assert pd.read_csv("all/verdicts.csv")["verdict"].tolist() == ["judge again"] * 2
    assert "2 judge again" in Path("all/comparison.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_without_table_pairs_the_figure_shows_invented_lies(command):
    assert command("-m", *LINEAR, "applicants.returning=true", "kappa=0.3,0.9")[0] == 0
    assert "No job has table pairs" in command("task=gather", "hydra.run.dir=curve")[1]
    assert command("task=gather", "task.table=lies", "hydra.run.dir=lies")[0] == 0
    assert Path("curve/comparison.png").read_bytes() == Path("lies/comparison.png").read_bytes()


@pytest.mark.slow
def test_failed_jobs_are_all_named_and_leave_the_others_whole(command):
    status, _, err = command(
        "-m", *QUICK, "model=logistic", "groups=height,sex,weight", "hydra.sweep.dir=sweep"
    )
    assert status == 2 and "2 of 3 jobs failed" in err
    assert "needs the column 'height'" in err and "needs the column 'weight'" in err
    assert len(vs.load("sweep/1").tables["groups"]) == 3
    assert "did not finish: '0', '2'" in command("task=gather", "task.path=sweep")[1]


@pytest.mark.slow
def test_every_launcher_gives_the_same_results(tmp_path):
    launchers = ["basic", "joblib", "submitit_local"]
    for name in launchers:
        sweep = [
            "experiment=smoke",
            "model=mlp,logistic",
            f"hydra/launcher={name}",
            f"hydra.sweep.dir={name}",
        ]
        assert launch(tmp_path, "-m", *sweep, f"cache={name}-cache").wait() == 0
    for job in "01":
        basic, *others = (vs.load(tmp_path / name / job) for name in launchers)
        for other in others:
            pd.testing.assert_frame_equal(other.curve, basic.curve, rtol=1e-9)
            pd.testing.assert_frame_equal(other.judged, basic.judged)
            assert other.summary["leak"] == pytest.approx(basic.summary["leak"])


def test_the_slurm_config_composes(command):
    status, out, _ = command("hydra/launcher=slurm", "--cfg", "hydra", "-p", "hydra.launcher")
    assert status == 0 and "SlurmLauncher" in out and "cpus_per_task: 4" in out


@pytest.fixture
def cluster(monkeypatch):
    """Stands in for Slurm, on a machine with no GPU. It runs jobs here, and lists its requests."""
    requests = []

    class Executor:
        def __init__(self, **_):
            pass

        def update_parameters(self, **asked):
            requests.append(asked)

        def map_array(self, job, *arguments):
            done = [job(*each) for each in zip(*arguments, strict=True)]
            return [SimpleNamespace(results=lambda each=each: [each]) for each in done]

    monkeypatch.setattr(submitit, "AutoExecutor", Executor)
    monkeypatch.setattr(submitit, "JobEnvironment", lambda: SimpleNamespace(job_id="1"))
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    return requests


def test_only_the_node_that_runs_a_job_is_asked_for_a_gpu(command, cluster):
    slurm = ["-m", *LINEAR, "hydra/launcher=slurm", "hydra.launcher.gpus_per_node=1"]
    status, _, err = command(*slurm, "device=cuda", "hydra.sweep.dir=s")
    assert [asked["gpus_per_node"] for asked in cluster] == [1]
    assert status == 2 and "1 of 1 jobs failed" in err
    assert "finds no GPU" in Path("s/0/failure.json").read_text()

    for arguments, message in [
        ([*slurm, "device=cuda", "kappa=0.3,2"], "kappa=2"),
        ([*slurm, "device=gpu"], "device"),
        (["-m", *LINEAR, "device=cuda"], "finds no GPU"),
    ]:
        status, _, err = command(*arguments)
        assert status == 2 and "In the job" in err and message in err and len(cluster) == 1


def test_a_slurm_sweep_without_slurm_is_refused(command, cluster, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    status, _, err = command("-m", *LINEAR, "hydra/launcher=slurm")
    assert status == 2 and "srun is not on the PATH" in err and not cluster


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "space.steps={a:1},{a:2}", "space.steps={b:2}"], "Give all columns together"),
        (["space.steps={âge:1}", "space.steps={b:2}"], "Give all columns together"),
        (["-m", "seed=0,1", "seed=2"], "seed is given twice, as seed=0,1 and seed=2"),
        (["-m", "kappa=0.1,0.2", "++kappa=0.3"], "kappa is given twice"),
        (["-m", "model=svm,mlp", "model=logistic"], "model is given twice"),
        (["hydra.mode=MULTIRUN", "seed=0", "seed=1"], "seed is given twice"),
    ],
)
def test_a_repeated_key_is_refused_before_any_job(command, arguments, message):
    status, _, err = command(*arguments, "experiment=smoke")
    assert status == 2 and message in err and not list(Path().iterdir())


def test_the_command_line_still_overrides_an_experiments_own_sweep(command):
    Path("own/experiment").mkdir(parents=True)
    Path("own/experiment/seeds.yaml").write_text(
        "# @package _global_\nhydra: {sweeper: {params: {seed: '0,1', kappa: '0.3,2'}}}"
    )
    status, _, err = command("-m", "-cd", "own", "experiment=seeds", "seed=5")
    assert status == 2 and "In the job seed=5 kappa=2" in err


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_curve(command, tmp_path):
    arguments = [
        "model=logistic",
        "gaming=false",
        "baseline=false",
        "cache=cache",
        "hydra.run.dir=broken",
    ]
    run = launch(tmp_path, *arguments)
    estimates = tmp_path / "cache" / "estimates"
    while len(list(estimates.glob("[!.]*.npz"))) < 3 and run.poll() is None:
        time.sleep(0.01)
    run.kill()
    run.wait()
    damaged, *finished = estimates.glob("[!.]*.npz")
    assert len(finished) < 15 and not (tmp_path / "broken" / "curve.csv").exists()
    damaged.write_bytes(damaged.read_bytes()[:100])
    written = [path.stat().st_mtime_ns for path in finished]

    assert command(*arguments)[0] == 0
    assert command(*arguments[:3], "cache=null", "hydra.run.dir=unbroken")[0] == 0
    assert [path.stat().st_mtime_ns for path in finished] == written
    assert (tmp_path / "broken" / "curve.csv").read_bytes() == (
        tmp_path / "unbroken" / "curve.csv"
    ).read_bytes()
