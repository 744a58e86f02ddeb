import math

import pytest

from vsexplore.recording.theory import theory_tables
from vsexplore.report.figures.theory import save_theory
from vsexplore.tables.reading import read_table


def test_tables_figures_and_summary(tmp_path):
    lines = save_theory(tmp_path, theory_tables([2, 10], [0.1, 1.0], kappa=0.3, seed=0))

    figures = {path.stem for path in tmp_path.glob("*.png") if path.read_bytes()[1:4] == b"PNG"}
    assert figures == {"certainty", "notation", "propositions", "version_space"}
    curves = read_table(tmp_path / "certainty.csv").set_index(["d", "radius", "alpha"])
    assert curves.loc[(10, 0.1, 0.5), "certainty"] == pytest.approx(0.2172162551413)
    cutoffs = read_table(tmp_path / "smallest_alpha.csv")["alpha"]
    assert cutoffs[0] == pytest.approx(math.sin(math.asin(0.05) / 0.3))
    assert cutoffs.isna().tolist() == [False, False, True, True]
    assert read_table(tmp_path / "version_space.csv")["certainty"].is_monotonic_decreasing
    assert set(read_table(tmp_path / "propositions.csv")["proposition"]) == {1, 2, 3}
    assert "0.166 (d = 2)" in lines[1]
    assert "out of reach" in lines[2]
