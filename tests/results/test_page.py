import csv
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from cases import applicants, linear_case, quick_explore

import vsexplore as vs
from vsexplore.results.figures.people import grouped_bars
from vsexplore.results.figures.style import panels, png
from vsexplore.results.narrative import surprises

HOSTILE = ["<script>alert(1)</script>", "=SUM(A1:A9)", r"$\frac{$ 5"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)
        self.text = re.sub(r"\s+", " ", self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    model, X = linear_case()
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


def first_screen(directory):
    text = Page((directory / "report.html").read_text(encoding="utf-8").partition("<body>")[2]).text
    return text.partition("Keep this report internal")[0]


@pytest.fixture(scope="module")
def lending(tmp_path_factory):
    table = applicants()[0].drop(columns="housing")
    model = vs.LinearModel({"income": 1 / 12_000, "debt ratio": -2}, -3)
    table["pd"] = model.margin(table)
    space = vs.FeatureSpace(
        steps={"income": 5000}, directions={"income": "up"}, identifiers="applicant_id"
    )
    result = quick_explore(model, table, space=space, kappa=0.5, gaming=True)
    return table, result, result.save(tmp_path_factory.mktemp("lending"))


def test_the_first_screen_needs_no_jargon(lending):
    _, result, directory = lending
    text, counts = first_screen(directory), result.release["decision"].value_counts()
    flipped = result.tables["gaming"].set_index(["applicant", "release"])["flipped"]["refitter"]
    lie, data = result.tables["riskiest_lies"].iloc[0], result.summary["data"]
    assert lie["chance_after"] - lie["chance_before"] == pytest.approx(lie["value"])
    for expected in [
        "Yes: safe to publish",
        f"{len(result.release)} to publish",
        *(f"{n} {word}" for word, n in counts.items()),
        "income overstated by up to 1,499",
        f"{data['n_could_flip']} of the {data['n_refused']} refused",
        f"from {lie['chance_before']:.0%} to {lie['chance_after']:.0%}",
        f"{flipped['recommended release']} would get through with this release and "
        f"{flipped['no release']} with none",
    ]:
        assert expected in text
    assert not re.search("kappa|polytope|sampler|prior|radius|R-hat", text)


def test_the_public_files_hold_the_release_and_nothing_else(lending):
    table, result, directory = lending
    sheet = pd.read_csv(directory / "release.csv")
    assert list(sheet) == ["income", "debt ratio", "decision"] and len(result.withheld) > 0
    html = (directory / "release.html").read_text(encoding="utf-8")
    shown = re.search(r'id="examples">(.*?)</table>', html, re.DOTALL)[1]
    cells = np.reshape(re.findall(r"<td[^>]*>(.*?)</td>", shown), (-1, 3))
    assert cells[:, 0].tolist() == sheet["decision"].tolist()
    np.testing.assert_array_equal(cells[:, 1:].astype(float), sheet.iloc[:, :2])

    # Every number on the page is a published value or numbers a line, and no row label is there.
    page = Page(html.partition("<body>")[2].partition("<script>")[0].replace("<", " <"))
    numbers = set(map(float, re.findall(r"-?[\d.]*\d", page.text)))
    assert numbers == {*sheet["income"], *sheet["debt ratio"], *range(1, len(sheet) + 1)}
    assert not Page(html).links and not any(name in html for name in table["applicant_id"])
    assert sheet.merge(result.withheld, on=["income", "debt ratio"]).empty


def test_an_unsafe_run_has_no_public_page_and_says_what_would_pass(lending, tmp_path):
    lending[1].save(tmp_path)
    quick_explore(*linear_case(), levels=[0]).save(tmp_path)
    assert not list(tmp_path.glob("release.*"))
    assert re.search("No: unsafe.*What would pass ?Withholding", first_screen(tmp_path))


def test_surprises_are_explained_only_where_they_occur(lending):
    result = lending[1]
    tables = {"curve": result.curve, **result.tables}

    def headings(**changed):
        return " ".join(what for what, _ in surprises(result.summary, tables | changed))

    rising = result.curve.assign(
        lower=result.curve["omitted_pct"], upper=result.curve["omitted_pct"]
    )
    blind = tables["diagnostics"].assign(sampler="retraining", value=0.0)
    assert headings(gaming=tables["gaming"].assign(tried=0)) == ""
    assert "rises" in headings(curve=rising) and "0.000" in headings(diagnostics=blind)
    assert "3 cautious" in headings(gaming=tables["gaming"].assign(tried=3))


@pytest.mark.filterwarnings("error")
def test_labels_in_any_script_have_a_glyph_or_a_number():
    figure, axes = panels()
    grouped_bars(
        axes[0, 0], ["北京", "القاهرة", "मुंबई", "\U00013000"], {"é": [1, 2, 3, 4]}, ("grey",)
    )
    assert png(figure)


def test_a_verdict_on_table_pairs_alone_says_so_first(tmp_path):
    quick_explore(*linear_case(), lies="table", kappa=0.5).save(tmp_path)
    assert "Safe only against lies that copy" in first_screen(tmp_path)
