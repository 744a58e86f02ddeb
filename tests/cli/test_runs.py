import inspect
import json
from pathlib import Path

import hydra
import pandas as pd
import pytest
import torch
from cases import applicants, linear_case

import vsexplore as vs
from vsexplore.cli.arguments import tidied
from vsexplore.cli.build import build
from vsexplore.cli.schema import CONFIG_DIRECTORY
from vsexplore.models.reference import MLP, Logistic, fit_reference
from vsexplore.report.public import page_warnings
from vsexplore.samplers.choice import DefaultSampler

SCORES = ["model=scores", "model.column=pd", "model.cutoff=0.08", "model.favourable=below"]
SMALL = [
    "experiment=smoke",
    "model_class=linear",
    "gaming=false",
    "space.identifiers=[applicant_id]",
]
CHOICES = [f"{file.parent.name}={file.stem}" for file in sorted(CONFIG_DIRECTORY.glob("*/*.yaml"))]


def built(*overrides):
    with hydra.initialize_config_dir(str(CONFIG_DIRECTORY), version_base="1.3"):
        return build(hydra.compose("config", list(overrides)), overrides)


def one_line(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("run", "unused"),
    [
        ("strategy=margin", "max_shown=6"),
        ("strategy=designed", "levels=[10]"),
        ("budget=20", "sampler.n_models=5"),
        ("task=audit", "strategy=targeted"),
        ("task=audit", "profiles.blend=10"),
        ("task=audit", "explainer.k=8"),
        ("task=audit", "explainer=mmd_critic"),
        ("task=version_space", "kappa=0.5"),
        ("task=version_space", "reasons.count=2"),
        ("task=version_space", "fail_unless_safe=true"),
        ("task=coverage", "radius=0.5"),
        ("task=coverage", "sampler=posterior"),
        ("task=theory", "model=logistic"),
        ("task=theory", "space.immutable=[age]"),
    ],
)
def test_a_key_with_no_effect_is_refused_but_not_what_an_experiment_offers(run, unused):
    rows = [f"release={__file__}"] if run == "task=audit" else []
    assert built("experiment=smoke", run, *rows).settings.levels == (0, 25, 50, 75)
    with pytest.raises(vs.VsexploreError, match="would have no effect"):
        built("experiment=smoke", run, *rows, unused)


def test_what_a_config_file_sets_in_vain_is_named_and_the_task_runs(command):
    status, _, err = command("experiment=smoke", "task=theory", "task.dimensions=[2]", "cache=null")
    assert status == 0 and "sets 'data', 'explainer', 'levels', which this task does not" in err


@pytest.fixture
def scored(tmp_path):
    table = applicants()[0]
    table.assign(pd=table["debt ratio"] / 5).to_csv(tmp_path / "applicants.csv", index=False)
    return tmp_path / "applicants.csv"


def test_in_a_file_only_declared_features_can_show_totals(tmp_path):
    table = applicants()[0]
    others = range(len(table) - 1)
    table.assign(batch=[*others, sum(others)]).to_csv(tmp_path / "t.csv", index=False)
    file = ("data=file", f"data.path='{tmp_path / 't.csv'}'")
    assert len(built(*file, "space.features=[income]").read_data().X) == len(table)
    for declared in ([], ["space.features=[income,BATCH]"]):
        with pytest.raises(vs.VsexploreError, match=f"line {len(table) + 1:,} looks like totals"):
            built(*file, *declared).read_data()


@pytest.mark.parametrize("choice", [choice for choice in CHOICES if choice != "task=gather"])
def test_every_option_builds(choice, scored):
    points = scored.with_name("points.csv")
    points.write_text('column,bin,points\nincome,"(-inf, 9)",500\nincome,"[9, inf)",700\n')
    needs = {
        "data=file": [f"data.path='{scored}'"],
        "model=file": [f"model.path='{scored}'"],
        "model=points": [f"model.path='{points}'", "model.cutoff=600"],
        "model=scores": SCORES[1:],
        "task=audit": [f"release='{scored}'"],
        "sampler=polytope": ["model=logistic"],
        "sampler=john": ["model=svm"],
        "sampler=forest": ["model=tree"],
    }
    job = built(choice, *needs.get(choice, []))
    assert job.config["kappa"] == job.settings.kappa == 0.3


def test_the_configs_defaults_are_those_of_python():
    job = built()
    for name, parameter in inspect.signature(vs.explore).parameters.items():
        if parameter.default not in (None, parameter.empty):
            given = job.config[name]
            assert (tuple(given) if isinstance(given, list) else given) == parameter.default
    assert (job.model, job.settings.explainer, job.settings.sampler) == (
        MLP(),
        vs.KMedoids(300),
        DefaultSampler(),
    )
    expected = {
        "sampler=hyperparameters": vs.Retrain(),
        "sampler=random_init": vs.Retrain(vary="init"),
        "sampler=posterior": vs.Posterior(),
        "augmentation=gaussian_ball": vs.GaussianBall(),
        "augmentation=full_region": vs.FullRegion(),
        "augmentation=anchors": vs.Anchors(),
    }
    for choice, default in expected.items():
        assert getattr(built(choice).settings, choice.partition("=")[0]) == default


def test_strategy_is_still_a_key_that_an_experiment_can_set(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / "wide.yaml").write_text("# @package _global_\nstrategy: targeted")
    own = [f"hydra.searchpath=['file://{tmp_path}']", "experiment=wide"]
    assert built(*own).settings.strategy == "targeted"
    assert built(*own, "strategy=margin").settings.strategy == "margin"
    assert built(*tidied(["++strategy=targeted"])).settings.strategy == "targeted"


@pytest.mark.slow
def test_the_command_gives_what_python_gives(command):
    status, out, _ = command(
        "model=logistic", "levels=[0,20]", "baseline=false", "hydra.run.dir=run"
    )
    credit = vs.credit_default()
    expected = vs.explore(
        fit_reference(Logistic(), credit)[0], credit.X, levels=[0, 20], baseline=False
    )
    assert status == 0 and out.startswith(f"WITHIN KAPPA: {len(expected.judged)} of 300")
    assert vs.load("run").summary["tempted"] == expected.summary["tempted"]
    pd.testing.assert_frame_equal(vs.load("run").curve, expected.curve, check_exact=True)
    assert 0.7 < json.loads(Path("run/summary.json").read_text())["model"]["auc"] < 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["kappa=2"], "kappa must be"),
        (["kappa=high"], "kappa"),
        (["kapa=0.2"], "kapa"),
        (["radius=[0.1,-1]"], "radius must be"),
        (["model=forest"], "logistic"),
        (["explainer.k=0"], "k must be"),
        (["+explainer.size=3"], "size"),
        (["sampler=polytope"], "linear models"),
        (["model=scores"], "model.column=..."),
        (["task=audit"], "release=PATH"),
        (["data=file", "data.path=nowhere.csv"], "no such file"),
        (["space.immutable=[âge"], "Write a list as"),
        (["-m", "groups=âge,sexe"], "'âge','a,b'"),
        (["space.steps.income=5"], "{income:5000"),
        ([f"hydra.run.dir={__file__}/run"], "another folder"),
        (["kappa=0.1,0.2"], "multirun"),
        (["task=gather"], "no sweep"),
        (["data.published={sheet:Q1}"], "published=PATH"),
        (["decision_words.accepted=refused"], "two different words"),
        (["task=theory", "task.dimensions=[1]"], "task.dimensions"),
        (["task=theory", "task.dimensions=[]"], "task.dimensions"),
        (["task=theory", "radius=3"], "On the unit sphere"),
        (["-m", "kappa=0.3,2"], "In the job kappa=2"),
        (["-m", "model=mlp,forest"], "forest"),
        (["-m", "data=file", "data.path=a,b.csv"], "quote it twice"),
    ],
)
def test_a_bad_value_stops_before_any_work(command, tmp_path, arguments, message):
    status, out, err = command(*arguments)
    assert (status, out) == (2, "")
    assert message in err and err.startswith("vsexplore: ") and err.count("\n") == 1
    assert not list(tmp_path.rglob("*.npz"))


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["-m"]])
def test_awkward_paths_work_as_typed(command, scored, flags):
    path = scored.rename(scored.with_name("l'été, 2024 (final).csv"))
    folder = "hydra.sweep.dir" if flags else "hydra.run.dir"
    status, _, err = command(
        *flags, "data=file", f"data.path={path}", *SCORES, *SMALL, f"{folder}=où, ça"
    )
    assert status == 0, err
    assert vs.load(Path("où, ça", "0" if flags else "")).summary["data"]["n_rows"] == 800


def test_column_names_with_accents_and_spaces_work_as_typed():
    space = built(
        *tidied(["space.immutable=[âge,a b]", "space.steps={dépôt:5000,debt ratio:0.1}"])
    ).settings.space
    assert (space.immutable, space.steps) == (("âge", "a b"), {"dépôt": 5000, "debt ratio": 0.1})


def test_formulas_labels_and_named_codes_work_as_typed():
    typed = [
        "space.derived={dti:100*(debt+fees)/income,ltv:null}",
        "space.valid=debt <= 5 * income",
        "space.values={term:[36,60]}",
        "space.labels={dti:Debt to income (%),term:Months}",
    ]
    stated = {
        "derived": {"dti": "100*(debt+fees)/income", "ltv": None},
        "valid": "debt <= 5 * income",
        "values": {"term": [36, 60]},
        "labels": {"dti": "Debt to income (%)", "term": "Months"},
    }
    for name in ("no record", "inconnu à ce jour"):
        space = built(*tidied([*typed, f"space.special={{score:{{-9:{name}}}}}"])).settings.space
        assert space == vs.FeatureSpace(**stated, special={"score": {-9: name}})


@pytest.mark.slow
def test_a_release_is_audited_and_can_fail_a_pipeline(command, scored):
    own = [
        "data=file",
        f"data.path={scored}",
        *SCORES,
        *SMALL,
        "fail_unless_safe=true",
        "allow_real_rows=true",
        "space.steps={income:20000}",
    ]
    assert command(*own, "budget=1000", "hydra.run.dir=run")[0] == 0
    audit = [*own, "task=audit", "release=run/release.csv"]
    assert command(*audit, "budget=1000")[0] == 0
    status, out, _ = command(*audit, "budget=20", f"published={scored}")
    assert status == 3 and out.startswith("UNSAFE") and "use up the budget" in one_line(out)
    status, out, _ = command(*audit, "budget=1000", "allow_real_rows=false")
    assert status == 3 and out.startswith("UNSAFE") and "a real person" in one_line(out)
    listed = pd.read_csv("run/release.csv", dtype=str)
    listed.assign(decision="accepted").to_csv("wrong.csv", index=False)
    status, out, _ = command(*own, "task=audit", "release=wrong.csv", "budget=1000")
    assert status == 3 and out.startswith("UNSAFE: The model does not make the decision")


@pytest.fixture
def linear(tmp_path):
    model, X = linear_case(600)
    X.assign(score=model.margin(X)).to_csv(tmp_path / "table.csv", index=False)
    return [
        *("data=file", "data.path=table.csv", "model=scores", "model.column=score"),
        *("model.cutoff=0", "model.favourable=above", "model_class=linear", "radius=0.3"),
        *("explainer.k=30", "levels=[50]", "baseline=false", "gaming=false", "cache=null"),
        *("profiles.blend=10", "fail_unless_safe=true", "hydra.run.dir=run"),
    ]


def test_a_release_that_is_only_within_kappa_fails_a_pipeline(command, linear):
    status, out, _ = command(*linear, "kappa=0.6")
    summary = vs.load("run").summary
    assert (status, summary["within_kappa"], summary["obstacle"]) == (3, True, "leak")
    assert out.startswith("WITHIN KAPPA: ") and "\nUNSAFE: " in out and "Release:" not in out
    assert not list(Path("run").glob("release.*"))


def test_an_inconclusive_run_fails_a_pipeline(command, linear):
    assert command(*linear, "budget=1000")[0] == 0
    leak = vs.load("run").summary["leak"]
    status, out, _ = command(*linear, f"budget={(leak['value'] + leak['upper']) / 2}")
    assert status == 3 and out.startswith("INCONCLUSIVE: ")
    assert not list(Path("run").glob("release.*"))


@pytest.mark.slow
def test_the_release_preset_ends_safe_and_publishes_nobody(command):
    status, out, err = command("experiment=release", "fail_unless_safe=true", "hydra.run.dir=run")
    assert status == 0 and out.startswith("SAFE: "), out + err
    summary = vs.load("run").summary
    assert summary["tempted"]["upper"] <= summary["budget"] == 20 < summary["tempted"]["ceiling"]
    assert summary["shows_both_decisions"] and summary["data"]["verified"]
    page = Path("run/release.html").read_text(encoding="utf-8")
    assert "No example is a real person" in page and ">university</dd>" in page
    assert page_warnings(summary, vs.load("run").release) == []
    assert len(pd.read_csv("run/release.csv")) == summary["n_released"]


def test_a_config_file_that_would_be_ignored_is_refused(command, tmp_path):
    (tmp_path / "mine" / "experiment").mkdir(parents=True)
    (tmp_path / "mine" / "experiment" / "smoke.yaml").write_text("kappa: 0.1")
    status, _, err = command("--config-dir", "mine", "experiment=smoke")
    assert status == 2 and "would be ignored" in err


@pytest.mark.slow
def test_a_new_explainer_is_one_class_and_one_file(command, tmp_path, monkeypatch):
    (tmp_path / "mine" / "explainer").mkdir(parents=True)
    (tmp_path / "mine" / "explainer" / "first.yaml").write_text("_target_: first_rows.First\nk: 5")
    (tmp_path / "first_rows.py").write_text(
        "class First:\n    def __init__(self, k): self.k = k\n    def select(self, X, seed=0): "
        "return range(self.k)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    arguments = [
        "model=logistic",
        "explainer=first",
        "levels=[0]",
        "gaming=false",
        "hydra.run.dir=run",
    ]
    assert command("--config-dir", "mine", *arguments)[0] == 0
    assert sorted(vs.load("run").judged.index) == list(vs.credit_default().X.index[:5])


def test_only_the_refined_linear_model_has_infinite_coverage(command):
    status, _, err = command(
        "experiment=coverage_theorem",
        "task.rows=6",
        "+task.models.mlp.steps=500",
        "hydra.run.dir=run",
    )
    assert status == 0, err
    summary = pd.read_csv("run/coverage_summary.csv").query("pointwise == 'infinite'")
    assert summary[["model", "classifier"]].to_numpy().tolist() == [["linear", "refined"]]


@pytest.mark.slow
def test_a_file_of_weights_serves_both_tasks_beside_a_group_column(command):
    linear_case(200)[1].assign(sex=["f", "m"] * 100).to_csv("table.csv", index=False)
    torch.save({"weight": torch.tensor([[1.0, -0.5, 0.25]]), "bias": torch.zeros(1)}, "scorer.pt")
    own = ["data=file", "data.path=table.csv", "model=file", "model.path=scorer.pt", "groups=sex"]
    status, out, _ = command(*own, "model.favourable=1", "experiment=smoke")
    assert status == 0 and "rebuilt from its weights" in out
    status, out, err = command(*own, "task=coverage")
    assert status == 0 and "scorer (linear)" in out, err


def test_the_theory_task(command):
    assert command("task=theory", "task.dimensions=[3]", "hydra.run.dir=run")[0] == 0
    assert len(list(Path("run").glob("*.png"))) >= 3


@pytest.mark.slow
def test_the_mlp_run_finishes_on_all_of_give_me_some_credit(command, shared):
    path = shared("data/give_me_some_credit.csv.gz")
    assert command("data=give_me_some_credit", f"data.path={path}", "hydra.run.dir=run")[0] == 0
    result = vs.load("run")
    assert result.summary["data"]["n_rows"] == 120_269 and result.curve["value"].notna().all()
