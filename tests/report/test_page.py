import csv
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from cases import linear_case, quick_explore

import vsexplore as vs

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
    assert len(page.links) == 5 and all(link.startswith("data:image/png") for link in page.links)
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
    ]:
        assert expected in page.text


def test_users_text_stays_text(run):
    result, directory = run
    for html in ((directory / "report.html").read_text(encoding="utf-8"), result._repr_html_()):
        assert not {"script", "b"} & set(Page(html).tags)
    for sheet in directory.glob("*.csv"):
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row), sheet
    assert list(vs.read_table(directory / "release.csv")) == list(result.release)


def test_a_notebook_shows_the_verdict_and_the_curve(run):
    page = Page(run[0]._repr_html_())
    assert "SAFE." in page.text and page.tags.count("img") == 1
