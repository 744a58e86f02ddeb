"""The page for applicants."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pages import Page, numbers
from runs import run

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.explain.match import readers
from vsexplore.report.public import release_page
from vsexplore.report.words import Words

IS_TOO_WIDE = """() => [...document.querySelectorAll("html, body *:not(.unseen, select)")]
    .filter(each => each.scrollWidth > each.clientWidth + 1 && each.clientWidth
        || each.getBoundingClientRect().right > innerWidth)
    .map(each => each.outerHTML.slice(0, 100))"""

ENTER = """entries => {
    const form = document.querySelector("form");
    form.reset();
    for (const [column, value] of entries) {
        const field = form.querySelector(`[data-column="${column}"]`);
        if (typeof value === "number") field.querySelector("input").value = value;
        else [...field.querySelectorAll("option")].find(x => x.text === value).selected = true;
    }
    form.requestSubmit();
    return [...document.querySelectorAll("#nearest a")].map(link => link.hash.split("-")[1] - 1);
}"""


def source(published):
    return (published.directory / "release.html").read_text(encoding="utf-8")


def cards(html):
    return [Page(card).text for card in re.split(r'<li class="card"[^>]*>', html)[1:]]


def test_a_card_has_plain_words_labels_reasons_and_readable_numbers(narrow):
    release, shown = narrow.result.release, cards(source(narrow))
    assert len(shown) == len(release) and set(release["decision"]) == {"accepted", "refused"}
    assert not re.search("Bad|Good", source(narrow)) and (release["reason_1"] != "").any()
    for number, (card, row) in enumerate(zip(shown, release.itertuples(), strict=True), 1):
        reasons = " ".join(filter(None, [row.reason_1, row.reason_2]))
        decision = {"accepted": "Accepted", "refused": "Refused"}[row.decision]
        assert re.match(
            rf" Example {number} {decision}( Main reason[^:]*: {re.escape(reasons)})? Yearly", card
        )
        assert ("Main reason" in card) == bool(reasons)
        assert (
            f"Yearly income (£) {row.income:,.0f} Debt <script>alert(1)</script> {row.ratio:.4f} "
            f"since {row.since} home {row.home}"
        ) in card
    assert Page(source(narrow)).tags.count("script") == 1 and "b" not in Page(source(narrow)).tags


@pytest.mark.parametrize(("kind", "is_real"), [("audit", True), ("blends", False)])
def test_it_says_whether_the_examples_are_real_people(kind, is_real, tmp_path):
    text = Page((run(kind, "safe").save(tmp_path) / "release.html").read_text("utf-8")).text
    assert ("These are real cases" in text) == is_real
    assert ("No example is a real person" in text) != is_real


def test_codes_and_gaps_are_never_bare(wide):
    text, release = " ".join(cards(source(wide))), wide.result.release.iloc[:, :23]
    counts = [text.count(word) for word in ("no record", "special code -7", "not given")]
    assert counts == [
        (release == -9).sum().sum(),
        (release == -7).sum().sum(),
        release.isna().sum().sum(),
    ]
    assert min(counts) > 0 and not re.search(r"Balance -\d", text)
    report = (wide.directory / "report.html").read_text(encoding="utf-8")
    assert f"no name for a special code of {release.columns[1]}, {release.columns[13]}." in report


def test_it_holds_the_release_and_the_spreads_and_no_other_number(published):
    release = vs.read_table(published.directory / "release.csv").select_dtypes("number")
    html, table = source(published), published.table[list(release)]
    amounts = np.reshape(re.findall(r'<dd (?:data-amount="(.*?)"|data-choice)', html), (16, -1))
    amounts = pd.DataFrame(amounts[:, : release.shape[1]]).replace("", "nan").astype(float)
    np.testing.assert_array_equal(amounts, release[release >= 0])
    spreads = list(map(float, re.findall(r'data-spread="(.*?)"', html)))
    # They leave out the ends of a column and keep two digits, so that no one person moves them.
    assert spreads == [float(f"{spread:.2g}") for spread in spreads]
    assert spreads == pytest.approx(table[table >= 0].std(ddof=0).tolist(), rel=0.2)

    body = html.partition("<body>")[2].partition("<script>")[0]
    known = np.array([*release.stack().dropna(), *spreads, *range(-1, 24)])
    for number in numbers(re.sub(r"(?<=[a-z])-(?=\d)", " ", body)):
        assert np.abs(known - number).min() < 1e-4
    assert all(link.startswith("#") for link in Page(html).links)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.float32([24.4, 3]), ["24.4", "3.0"]),
        ([1234567.891, -0.001], ["1,234,567.89", "0.00"]),
        ([1.00001, 1.00002], ["1.00001", "1.00002"]),
        (pd.array([7, None], "Int64"), ["7", "not given"]),
        ([True, False], ["yes", "no"]),
    ],
)
def test_numbers_keep_the_digits_that_tell_examples_apart(values, expected):
    release = pd.DataFrame({"x": values, "decision": ["y", "n"]})
    data = {"labels": {}, "features": {"x": ""}, "codes": {}, "decisions": ["n", "y"]}
    words = Words(data | {"unpublished": []})
    options = {"ordered_reasons": False, "has_real_cases": False, "decision_words": ("no", "yes")}
    html = release_page(release, words, {}, **options)
    assert re.findall(r"<dd.*?>(.*?)</dd>", html) == expected
    assert ("are rounded" in html) == (expected[1] == "0.00")


@pytest.mark.parametrize("width", [360, pytest.param(1280, marks=pytest.mark.slow)])
def test_nothing_scrolls_sideways_and_axe_finds_nothing(published, visit, violations, width):
    page = visit(published.directory / "release.html", width)
    page.evaluate(ENTER, [[0, 123_456_789.25]])
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.locator("#nearest td").first.is_visible()
    assert page.evaluate(IS_TOO_WIDE) == []
    assert violations(page) == []


def test_the_nearest_examples_are_the_products(published, visit):
    """Of applicants who enter all their figures, or a random half."""
    population, release = (
        bind(published.model, published.table, published.space),
        published.result.release,
    )
    _, judges = readers(population, population.table[release.index.to_numpy()], seed=0)
    encoding, rows = population.encoding, published.table.iloc[judges.rows]
    own, examples = judges.points.copy(), judges.candidates.points.copy()
    spreads = published.result.summary["page"]["spreads"]
    for feature in (each for each in encoding.features if spreads[each.name]):
        # The page is not told the table's median, at which codes sit, and takes the examples'.
        middle = release[feature.name][release[feature.name] >= 0].median()
        moved = replace(feature, fill=middle, step=spreads[feature.name])
        block = encoding.blocks[feature.name]
        own[:, block], examples[:, block] = (
            moved.encode(x[feature.name].to_numpy()) for x in (rows, release)
        )

    page, rng = visit(published.directory / "release.html"), np.random.default_rng(0)
    names, found = {-7: "special code -7", -9: "no record"}, set()
    widths = [feature.width for feature in encoding.features]
    for reader in range(0, len(rows), 3):
        values = [
            "not given" if pd.isna(x) else names.get(x, x) for x in rows.iloc[reader].tolist()
        ]
        entered = rng.permutation(len(values)) < len(values) / (1 + reader % 2)
        entries = [
            [i, x if isinstance(x, str) else float(x)] for i, x in enumerate(values) if entered[i]
        ]
        nearest = page.evaluate(ENTER, entries)
        distances = np.linalg.norm((examples - own[reader])[:, entered.repeat(widths)], axis=1)
        for example, accepted in zip(nearest, (True, False), strict=True):
            side = judges.candidates.favourable == accepted
            assert side[example] and distances[example] <= distances[side].min() + 1e-6
        found.update(nearest)
    assert len(found) > 8


def test_a_reader_finds_examples_by_keyboard_and_is_told_that_it_is_no_decision(narrow, visit):
    page, release = visit(narrow.directory / "release.html"), narrow.result.release
    page.get_by_role("button", name="Find examples").press("Enter")
    assert page.get_by_role("alert").inner_text() == "Enter at least one figure."

    last = release.iloc[-1]
    page.get_by_label("Yearly income").press_sequentially(f"{last['income']:.0f}")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.closest('#nearest') !== null")
    shown = page.locator("#nearest").inner_text()
    assert "This is not a decision" in shown and re.search(r"Refused\s+Example 16", shown)
    assert shown.count(f"{last['income']:,.0f}") == 2 and last["reason_1"] in shown
    left, right = (page.locator("#nearest th[data-decision]").nth(n).bounding_box() for n in (0, 1))
    assert left["y"] == right["y"] and left["x"] < right["x"]
    assert page.url == (narrow.directory / "release.html").as_uri()
    assert (
        page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0
    )

    page.get_by_label("Yearly income").press("Backspace")
    assert page.locator("#nearest").is_hidden()


def test_without_javascript_every_figure_can_be_read(wide, visit):
    page = visit(wide.directory / "release.html", java_script_enabled=False)
    assert page.locator("form").is_hidden() and page.locator(".card").count() == 16
    page.locator(".card summary").first.click()
    assert page.locator("#example-1 dd:visible").count() == 23
