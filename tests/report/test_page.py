import base64
import csv
import shutil

import numpy as np
import pytest
from cases import linear_case, quick_explore
from pages import Page, first_screen
from runs import designed

import vsexplore as vs
from vsexplore.report.figures.curves import decision_figure
from vsexplore.report.figures.people import grouped_bars
from vsexplore.report.figures.style import panels, png
from vsexplore.report.narrative import surprises

HOSTILE = ["<script>alert(1)</script>", "=SUM(A1:A9)", r"$\frac{$ 5"]


def image(link):
    return base64.b64decode(link.partition(",")[2])


def hostile_run(directory, **options):
    model, X = linear_case(300)
    X = X.set_axis(HOSTILE, axis=1).assign(kind=np.resize(HOSTILE[:2], len(X)))
    X.index = [f"={name}<b>" for name in X.index]
    wrapped = vs.wrap(lambda rows: model.margin(rows[HOSTILE].to_numpy()), favourable=1)
    result = quick_explore(
        wrapped,
        X,
        model_class="linear",
        groups=np.resize(HOSTILE, len(X)),
        gaming=True,
        baseline=True,
        anchors=True,
        explainer=vs.KMedoids(20),
        **options,
    )
    return result, result.save(directory)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return hostile_run(tmp_path_factory.mktemp("run"), strategy="targeted", kappa=0.4)


@pytest.fixture(scope="module")
def safe(tmp_path_factory):
    return hostile_run(tmp_path_factory.mktemp("safe"), budget=1000, allow_real_rows=True)


def test_the_page_is_offline_and_shows_the_results_own_figures(run):
    result, directory = run
    page = Page((directory / "report.html").read_text(encoding="utf-8"))
    assert len(page.links) == 7 and all(link.startswith("data:image/png") for link in page.links)
    for expected in [
        result.summary["distancing"]["reason"],
        *result.summary["assumptions"],
        *result.summary["distancing"]["assumptions"],
        result.summary["record"]["data_sha256"],
        "can be matched to a real person",
        f"The targeted release withholds {len(result.withheld)} rows",
        "does not cover publishing the anchors",
        result.tables["riskiest_lies"]["sentence"][4],
    ]:
        assert expected in page.text


def test_users_text_stays_text(run, safe):
    for result, directory in (run, safe):
        for html in ((directory / "report.html").read_text("utf-8"), result._repr_html_()):
            assert not {"script", "b"} & set(Page(html).tags)
        for sheet in directory.rglob("*.csv"):
            with sheet.open(encoding="utf-8-sig", newline="") as file:
                assert not any(x.startswith("=") for row in csv.reader(file) for x in row), sheet
    result, directory = safe
    assert Page((directory / "release.html").read_text(encoding="utf-8")).tags.count("script") == 1
    assert list(vs.read_table(directory / "release.csv")) == list(result.release)


def test_a_notebook_shows_both_answers_and_the_curve(run):
    page = Page(run[0]._repr_html_())
    assert page.text.startswith(" UNSAFE.") and "WITHIN KAPPA." in page.text
    assert [image(link) for link in page.links] == [(run[1] / "decision.png").read_bytes()]


def test_a_notebook_shows_a_designed_release_by_its_frontier(tmp_path):
    page, directory = Page(designed()._repr_html_()), designed().save(tmp_path)
    assert page.text.startswith(" SAFE.") and "KAPPA" not in page.text
    assert [image(link) for link in page.links] == [(directory / "frontier.png").read_bytes()]


def test_no_legend_names_what_is_not_drawn_and_nothing_hides_the_verdicts_figure(run):
    summary, tables = run[0].summary, run[0]._frames
    unmeasured = tables | {"curve": tables["curve"].assign(value=np.nan)}
    for given, has_pairs in ((tables, True), (unmeasured, False)):
        figure = decision_figure(given, summary)
        labels = [text.get_text() for text in figure.legends[0].get_texts()]
        assert ("table pairs" in labels) == has_pairs and "invented lies" in labels
    lines = {line.get_label().split(":")[0]: line for line in figure.axes[0].lines}
    assert lines["chosen"].get_markerfacecolor() == "none"
    assert lines["invented lies"].zorder > lines["chosen"].zorder


def test_an_unsafe_run_has_no_public_page_and_says_what_would_pass(safe, tmp_path):
    shutil.copytree(safe[1], tmp_path, dirs_exist_ok=True)
    result = quick_explore(*linear_case(), levels=[0])
    html = (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    assert not list(tmp_path.glob("release.*"))
    assert "No: unsafe" in first_screen(html)["answer"] and result.summary["within_kappa"] is False
    assert f"ithholding {result.summary['would_pass']['omitted_pct']:g}%" in Page(html).text


def test_surprises_are_explained_only_where_they_occur(run):
    result = run[0]
    tables = result._frames
    tables |= {name: tables[name].assign(lower=0) for name in ("curve", "lies")}

    def headings(obstacle=None, **changed):
        found = surprises(result.summary | {"obstacle": obstacle}, tables | changed)
        return " ".join(what for what, _ in found)

    levels = result.curve["omitted_pct"]
    rising = result.curve.assign(lower=levels, upper=levels)
    blind = tables["diagnostics"].assign(sampler="retraining", value=0.0)
    assert headings() == "" and "within kappa, and yet unsafe" in headings("leak")
    assert "rises" in headings(curve=rising) and "0.000" in headings(diagnostics=blind)


@pytest.mark.filterwarnings("error")
def test_labels_in_any_script_have_a_glyph_or_a_number():
    figure, axes = panels()
    grouped_bars(
        axes[0, 0], ["北京", "القاهرة", "मुंबई", "\U00013000"], {"é": [1, 2, 3, 4]}, ("grey",)
    )
    assert png(figure)
