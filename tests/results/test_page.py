import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from cases import linear_case, quick_explore
from pages import Page, first_screen

import vsexplore as vs
from vsexplore.results.figures.curves import decision_figure
from vsexplore.results.figures.people import grouped_bars
from vsexplore.results.figures.style import panels, png
from vsexplore.results.narrative import surprises

HOSTILE = ["<script>alert(1)</script>", "=SUM(A1:A9)", r"$\frac{$ 5"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    model, X = linear_case(300)
    X = X.set_axis(HOSTILE, axis=1).assign(kind=np.resize(HOSTILE[:2], len(X)))
    X.index = [f"={name}<b>" for name in X.index]
    wrapped = vs.wrap(lambda rows: model.margin(rows[HOSTILE].to_numpy()), favourable=1)
    groups = np.resize(HOSTILE, len(X))
    result = quick_explore(
        wrapped,
        X,
        model_class="linear",
        groups=groups,
        strategy="targeted",
        kappa=0.4,
        gaming=True,
        baseline=True,
        anchors=True,
        explainer=vs.KMedoids(20),
    )
    return result, result.save(tmp_path_factory.mktemp("run"))


def test_the_page_is_offline_and_shows_the_results_own_figures(run):
    result, directory = run
    page = Page((directory / "report.html").read_text(encoding="utf-8"))
    assert len(page.links) == 6 and all(link.startswith("data:image/png") for link in page.links)
    ranked = (
        result.tables["gaming"]
        .query("release == 'recommended release'")["pairs_ranked_right"]
        .max()
    )
    for expected in [
        result.summary["reason"],
        *result.summary["assumptions"],
        result.summary["record"]["data_sha256"],
        "real people's rows",
        f"The targeted release withholds {len(result.withheld)} rows",
        f"{ranked:.0%} with the recommended release",
        "does not cover publishing the anchors",
        result.withheld.index[0],
        result.tables["pairs"]["change"][0],
        result.tables["riskiest_lies"]["sentence"][4],
    ]:
        assert expected in page.text


def test_users_text_stays_text(run):
    result, directory = run
    for html in ((directory / "report.html").read_text(encoding="utf-8"), result._repr_html_()):
        assert not {"script", "b"} & set(Page(html).tags)
    assert Page((directory / "release.html").read_text(encoding="utf-8")).tags.count("script") == 1
    for sheet in directory.glob("*.csv"):
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row), sheet
    assert list(vs.read_table(directory / "release.csv")) == list(result.release)


def test_a_notebook_shows_the_verdict_and_the_curve(run):
    page = Page(run[0]._repr_html_())
    assert "SAFE." in page.text and page.tags.count("img") == 1


def test_a_notebook_shows_a_designed_release_by_its_frontier(run):
    designed = replace(run[0], summary=run[0].summary | {"strategy": "designed"})
    assert Page(designed._repr_html_()).links != Page(run[0]._repr_html_()).links != []


def test_no_legend_names_what_is_not_drawn_and_nothing_hides_the_verdicts_figure(run):
    summary, tables = run[0].summary, run[0]._frames
    unmeasured = tables | {"curve": tables["curve"].assign(value=np.nan)}
    for given, has_pairs in ((tables, True), (unmeasured, False)):
        figure = decision_figure(given, summary)
        labels = [text.get_text() for text in figure.legends[0].get_texts()]
        assert ("table pairs" in labels) == has_pairs and "invented lies" in labels
    lines = {line.get_label().split(":")[0]: line for line in figure.axes[0].lines}
    assert lines["recommended"].get_markerfacecolor() == "none"
    assert lines["invented lies"].zorder > lines["recommended"].zorder


def test_an_unsafe_run_has_no_public_page_and_says_what_would_pass(run, tmp_path):
    shutil.copytree(run[1], tmp_path, dirs_exist_ok=True)
    quick_explore(*linear_case(), levels=[0]).save(tmp_path)
    assert not list(tmp_path.glob("release.*"))
    screen = first_screen((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "No: unsafe" in screen["answer"] and "withholding" in screen["What to do"]


def test_surprises_are_explained_only_where_they_occur(run):
    result = run[0]
    tables = result._frames | {"gaming": result.tables["gaming"].assign(tried=0, flipped=0)}
    tables |= {name: tables[name].assign(lower=0) for name in ("curve", "lies")}

    def headings(**changed):
        return " ".join(what for what, _ in surprises(result.summary, tables | changed))

    levels, gaming = result.curve["omitted_pct"], tables["gaming"]
    rising = result.curve.assign(lower=levels, upper=levels)
    blind = tables["diagnostics"].assign(sampler="retraining", value=0.0)
    assert headings() == ""
    assert "rises" in headings(curve=rising) and "0.000" in headings(diagnostics=blind)
    assert "3 cautious" in headings(gaming=gaming.assign(tried=3))
    assert "Fewer" in headings(gaming=gaming.assign(flipped=gaming["release"] == "no release"))


@pytest.mark.filterwarnings("error")
def test_labels_in_any_script_have_a_glyph_or_a_number():
    figure, axes = panels()
    grouped_bars(
        axes[0, 0], ["北京", "القاهرة", "मुंबई", "\U00013000"], {"é": [1, 2, 3, 4]}, ("grey",)
    )
    assert png(figure)
