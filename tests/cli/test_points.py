import json
from pathlib import Path

import pytest
from cases import applicants


def test_a_points_table_and_named_features(command):
    applicants()[0].to_csv("table.csv", index=False)
    bins = ['income,"(-inf, 45000)",280', 'income,"[45000, inf)",310', "housing,own,300"]
    Path("card.csv").write_text("\n".join(["column,bin,points", *bins, "housing,rent,285"]))
    status, _, errors = command(
        "data=file",
        "data.path=table.csv",
        "model=points",
        "model.path=card.csv",
        "model.cutoff=600",
        "space.features=[income,housing]",
        "experiment=smoke",
        "hydra.run.dir=run",
    )
    assert status == 0, errors
    summary = json.loads(Path("run/summary.json").read_text())
    assert summary["model"]["assumed_class"] == "scorecards with any bins"
    assert list(summary["data"]["features"]) == ["income", "housing"]


@pytest.mark.slow
def test_a_segmented_card_with_declared_headings(command):
    applicants()[0].to_csv("table.csv", index=False)
    rows = ["own,income,,40000,590", "own,income,40000,,610"]
    rows += ["rent,income,,50000,580", "rent,income,50000,,605"]
    Path("card.csv").write_text(
        "\n".join(["housing,Driver,from,to,Pünktchen gesamt", *rows]), "utf-8"
    )
    status, _, errors = command(
        "data=file",
        "data.path=table.csv",
        "model=points",
        "model.path=card.csv",
        "model.cutoff=600",
        "model.headings={column:Driver,points:Pünktchen gesamt,segment:housing}",
        "model.closed=left",
        "experiment=smoke",
        "hydra.run.dir=run",
    )
    assert status == 0, errors
    summary = json.loads(Path("run/summary.json").read_text())
    assert summary["model"]["assumed_class"] == "tree ensembles"
    assert list(summary["data"]["features"]) == ["income", "housing"]
