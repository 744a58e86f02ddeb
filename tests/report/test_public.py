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
from vsexplore.report.public import page_warnings, public_page
from vsexplore.report.rendering import render

IS_TOO_WIDE = """() => [...document.querySelectorAll("html, body *:not(.unseen, select)")]
    .filter(each => each.scrollWidth > each.clientWidth + 1 && each.clientWidth
        || each.getBoundingClientRect().right > innerWidth)
    .map(each => each.outerHTML.slice(0, 100))"""

SPLIT_FIGURES = r"""() => {
    const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    const split = [];
    while (texts.nextNode()) {
        if (texts.currentNode.parentElement.matches(".unseen")) continue;
        for (const found of texts.currentNode.data.matchAll(/\d[\d,.]*\d/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, found.index);
            range.setEnd(texts.currentNode, found.index + found[0].length);
            if (range.getClientRects().length > 1) split.push(found[0]);
        }
    }
    return split;
}"""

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


def changed(published, release=None, **entries):
    """A run's summary and release, with other rows or with some entries of its summary updated."""
    summary = published.result.summary
    summary = summary | {key: summary[key] | own for key, own in entries.items()}
    return summary, published.result.release if release is None else release


def search(page, entries):
    """Types or chooses as a reader does, and presses the button."""
    page.get_by_role("button", name="Clear").click()
    page.evaluate("document.querySelector('form details')?.setAttribute('open', '')")
    for label, text in entries.items():
        field = page.get_by_label(label, exact=True)
        is_choice = field.evaluate("field => field.tagName") == "SELECT"
        field.select_option(label=text) if is_choice else field.fill(text)
    page.get_by_role("button", name="Find examples").click()


def note_on(page, label):
    described_by = page.get_by_label(label, exact=True).get_attribute("aria-describedby")
    return page.locator(f"#{described_by}").inner_text()


def compared(page):
    """The lines of text in each cell of the comparison, by the row's label."""
    rows = page.locator("#nearest tbody").evaluate_all(
        """groups => groups.map(group => [...group.querySelectorAll("th, td")].map(
            cell => [...cell.childNodes].map(part => part.textContent)))"""
    )
    return {label: cells for (label,), *cells in rows}


def nearest_rows(page, release):
    links = page.locator("#nearest thead a").all_inner_texts()
    return [release.iloc[int(text.split()[1]) - 1] for text in links]


def cards(html):
    return [Page(card).text for card in re.split(r'<li class="card"[^>]*>', html)[1:]]


def test_a_card_has_plain_words_labels_reasons_and_readable_numbers(narrow):
    release, shown = narrow.result.release, cards(source(narrow))
    assert len(shown) == len(release) and set(release["decision"]) == {"accepted", "refused"}
    assert not re.search("Bad|Good", source(narrow)) and (release["reason_1"] != "").any()
    for number, (card, row) in enumerate(zip(shown, release.itertuples(), strict=True), 1):
        values = {
            "Yearly income (£)": f"{row.income:,.0f}",
            "Debt <script>alert(1)</script>": f"{row.ratio:.4f}",
            "since": row.since,
            "home": row.home,
        }
        reasons = " ".join(f"{x}: {values[x]}" for x in (row.reason_1, row.reason_2) if x)
        decision = {"accepted": "Accepted", "refused": "Refused"}[row.decision]
        assert re.match(
            rf" Example {number} {decision}( Main reason[^:]*: {re.escape(reasons)})? Yearly", card
        )
        assert ("Main reason" in card) == bool(reasons)
        assert " ".join(f"{label} {value}" for label, value in values.items()) in card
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
    warnings = " ".join(page_warnings(*changed(wide)))
    assert re.findall("special code -7 of '(.*?)'", warnings) == list(release.columns[[1, 13]])
    assert "code -9" not in warnings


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
    body = re.sub('<p class="made">.*', "", body)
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
def test_numbers_keep_the_digits_that_tell_examples_apart(narrow, values, expected):
    release = pd.DataFrame({"x": values, "decision": ["y", "n"]})
    data = {"features": {"x": ""}, "decisions": ["n", "y"]}
    html = public_page(*changed(narrow, release, data=data))
    assert re.findall(r"<dd.*?>(.*?)</dd>", html) == expected
    assert ("are rounded" in html) == (expected[1] == "0.00")


@pytest.mark.parametrize("width", [360, 1280])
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

    page.get_by_label("Yearly income").press("End")
    page.keyboard.press("Backspace")
    assert page.locator("#nearest").is_hidden()


def test_without_javascript_every_figure_can_be_read(wide, visit):
    page = visit(wide.directory / "release.html", java_script_enabled=False)
    assert page.locator("form").is_hidden() and page.locator(".card").count() == 16
    page.locator(".card summary").first.click()
    assert page.locator("#example-1 dd:visible").count() == 23


READ = {
    **{"35,5": 35.5, "35,50": 35.5, "0,125": 0.125, "0.125": 0.125, ".5": 0.5, "5.": 5, "007": 7},
    **{"20k": 20_000, "20 K": 20_000, "1.1k": 1100, "2,5k": 2500, "1.5 million": 1_500_000},
    **{"2 1/2": 2.5, "2½": 2.5, "3/4": 0.75, "-1 1/4": -1.25, "1234.567": 1234.567},
    **{"1,234": 1234, "1,234.56": 1234.56, "1,23,456": 123_456, "45,000": 45_000},
    **{"1.234.567": 1_234_567, "1.234,56": 1234.56, "1'234.5": 1234.5, "45.0000": 45},
    **{"45 000": 45_000, "45\N{NARROW NO-BREAK SPACE}000,5": 45_000.5, " +12 ": 12, "0": 0},
    **{"-5000": -5000, "\N{MINUS SIGN}5": -5, "\N{FULLWIDTH DIGIT FOUR}2": 42},
    **{"£20,000": 20_000, "-£5": -5, "£-5": -5, "20k €": 20_000},
}
UNREAD = [
    *("45.000", "1.234", "-45.000", "£45.000", "45.000k", "1234,567", "12,3456", "1,2,3", "1.2.3"),
    *("1,234,56", "10 20", "20-30", "21/2", "12/2020", "3/12", "1/0", "18m", "1e5", "0x10", "10²"),
    *("(500)", "--5", "5-", "35%", "k", "£", "-", ".", ",", "none", "Infinity", "9" * 30, "£5£"),
]


def test_a_typed_number_is_read_rightly_or_not_at_all(browser):
    """The parser alone, on a blank page."""
    page = browser.new_page()
    page.add_script_tag(content=render("release.numbers.js"))

    def read(texts, *field):
        return page.evaluate("([xs, f]) => xs.map(x => readNumber(x, ...f))", [texts, field])

    assert dict(zip(READ, read(list(READ)), strict=True)) == {
        text: {"amount": amount} for text, amount in READ.items()
    }
    assert [
        x for x, got in zip(UNREAD, read(UNREAD), strict=True) if list(got) != ["problem"]
    ] == []
    assert read(["35%", "35,5 %"], "Debt (%)") == [{"amount": 35}, {"amount": 35.5}]
    assert [list(got) for got in read(["£5", "$5"], "Pay (£)")] == [["amount"], ["problem"]]
    assert read(["1.234"], "Ratio", "0.750") == [{"amount": 1.234}]
    # Both of the spellings that a message offers can be read.
    for text, meanings in {"45.000": [45_000, 45], "1.234": [1234, 1.234]}.items():
        offered = re.search(r"Enter (\S+) or (\S+)\.$", read([text])[0]["problem"]).groups()
        assert [got["amount"] for got in read(offered)] == meanings
    page.close()


def test_a_field_says_how_it_was_read_and_an_ambiguous_one_stops_the_search(lender, visit):
    page = visit(lender.directory / "release.html")
    search(page, {"Bureau score": "65,5", "Yearly pay (£)": "50k", "Debts (card)": "2000 1/2"})
    own = {label: cells[0] for label, cells in compared(page).items() if cells[0] != ["–"]}  # noqa: RUF001
    assert own == {
        "Bureau score": ["65.5"],
        "Yearly pay (£)": ["50,000"],
        "Debts (card)": ["2000.5"],
    }
    assert note_on(page, "Yearly pay (£)") == "Read as 50,000."

    pay = page.get_by_label("Yearly pay (£)", exact=True)
    pay.fill("45.000")
    page.get_by_text("Enter more figures").click()
    page.get_by_role("button", name="Find examples").click()
    assert note_on(page, "Yearly pay (£)") == "45.000 can mean two things. Enter 45000 or 45."
    assert pay.is_visible() and pay.evaluate("field => field === document.activeElement")
    assert pay.get_attribute("aria-invalid") == "true" and page.locator("#nearest").is_hidden()


def test_each_field_has_a_published_sample_and_warns_beyond_the_examples(lender, visit):
    page, release = visit(lender.directory / "release.html"), lender.result.release
    samples = page.locator("input").evaluate_all("all => all.map(each => each.placeholder)")
    for name, sample in zip(["score", "value", "card", "loan", "pay"], samples, strict=True):
        assert numbers(sample)[0] in set(release[name])

    lowest, highest = release["pay"].min(), release["pay"].max()
    assert lender.table["pay"].min() < lowest and highest < lender.table["pay"].max()
    search(page, {"Bureau score": "720", "Yearly pay (£)": "-5000"})
    pays = f"{lowest:,.0f} to {highest:,.0f}"
    warnings = {
        "Bureau score": "720 is above the examples, which run from 56 to 86.",
        "Yearly pay (£)": f"-5000 is below the examples, which run from {pays}.",
    }
    for label, warning in warnings.items():
        assert note_on(page, label).startswith(warning)
        assert f"{label}: {warning}" in page.locator("#nearest").inner_text()
    search(page, {"Bureau score": "86", "Yearly pay (£)": f"{lowest:.0f}"})
    assert page.locator(".warning").count() == 0


def test_each_reason_stands_with_its_values_though_they_are_folded_away(lender, visit):
    page = visit(lender.directory / "release.html", java_script_enabled=False)
    seen = set()
    for number, row in enumerate(lender.result.release.itertuples(), 1):
        debts = f"Debts (card): {row.card} Debts (loan): {row.loan}"
        home = "Owns" if row.own else "Rents" if row.rent else "With family"
        expected = {
            "Debt to income (%)": ": not given" if np.isnan(row.dti) else f": {row.dti:.2f}",
            "Yearly pay (£)": ": not given" if np.isnan(row.pay) else f": {row.pay:,.0f}",
            "Bureau score": f": {row.score}",
            "Assets (£)": f": {row.value:,.2f}",
            "Occupation": ": clerk" if row.job == 10 else ": nurse <i>",
            "Owns / Rents / With family": f" {home}: yes",
            "Debts": f" {debts}",
            "Owes too much": f" {debts}",
        }
        reasons = list(filter(None, [row.reason_1, row.reason_2, row.reason_3]))
        shown = page.locator(f"#example-{number} .reasons li:visible").all_inner_texts()
        assert [" ".join(text.split()) for text in shown] == [x + expected[x] for x in reasons]
        seen.update(reasons)
    assert seen == set(expected) and page.locator("#example-1 dd").last.is_hidden()
    assert "Debt to income (%): not given" in Page(source(lender)).text
    assert not re.search("17,?654", source(lender))  # the knock-out's limit


@pytest.mark.parametrize("supplied", ["by a rule", "in the list"])
def test_a_lenders_own_reasons_stand_with_their_values(narrow, supplied):
    rows = narrow.result.release.iloc[-3:, :4]
    reasons = vs.Reasons(1, rule=lambda refused: [["INCOME"]] * len(refused))
    listed = rows.assign(reason_1="Income ") if supplied == "in the list" else rows
    options = {"space": narrow.space, "model_class": "linear", "gaming": False}
    result = vs.audit(
        narrow.model, narrow.table, listed, 0.3, budget=1000, reasons=reasons, **options
    )
    text = Page(public_page(result.summary, result.judged)).text
    assert all(f"reason: Yearly income (£): {income:,.0f} " in text for income in rows["income"])


def test_the_comparison_marks_differences_and_reasons(lender, visit):
    page, release = visit(lender.directory / "release.html"), lender.result.release
    spreads, seen = lender.result.summary["page"]["spreads"], set()
    for score in (56, 75, 86):
        search(page, {"Bureau score": str(score)})
        (accepted, refused), table = nearest_rows(page, release), compared(page)
        reasons = set(refused[["reason_1", "reason_2", "reason_3"]])
        for name in ("score", "value", "edu", "job", "pay"):
            label, rise = lender.space.labels[name], refused[name] - accepted[name]
            if rise == 0 or name in ("edu", "job") or np.isnan(rise):
                words = "the same" if rise == 0 else "different"
            else:
                words = "higher" if rise > 0 else "lower"
                words = f"much {words}" if abs(rise) >= spreads[name] else words
            marks = [words, "a reason"] if label in reasons else [words]
            assert table[label][2][1:] == marks and table[label][1][1:] == []
            group = page.locator("#nearest tbody", has_text=label)
            shade = group.evaluate("group => getComputedStyle(group).backgroundColor")
            assert (shade != "rgba(0, 0, 0, 0)") == words.startswith(("much", "different"))
            seen.update(marks)
    assert seen >= {"the same", "different", "higher", "much higher", "a reason"}
    why = page.locator("#why").inner_text()
    assert "Declined" in why and "refused" not in page.locator("main").inner_text().lower()
    assert f"{refused['reason_1']}: not given" in why


@pytest.mark.parametrize("width", [360, 1280])
def test_figures_stay_whole_and_a_page_with_messages_passes_axe(lender, visit, violations, width):
    page = visit(lender.directory / "release.html", width)
    search(page, {"Assets (£)": "123456789012.25", "Occupation": "something else"})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.locator("#nearest").get_by_text("123,456,789,012.25", exact=True).is_visible()
    assert page.evaluate(SPLIT_FIGURES) == [] and page.evaluate(IS_TOO_WIDE) == []
    page.get_by_label("Bureau score", exact=True).fill("abc")
    page.keyboard.press("Tab")
    assert note_on(page, "Bureau score").startswith("Enter one number")
    page.evaluate("document.querySelector('#nearest').hidden = false")
    assert violations(page) == []


def test_coded_values_have_names_and_a_reader_can_be_something_else(lender, visit):
    page, release = visit(lender.directory / "release.html"), lender.result.release

    def options(label):
        return page.get_by_label(label, exact=True).locator("option").all_text_contents()[1:]

    assert options("Education") == ["college", "school", "university", "something else"]
    assert options("Occupation") == ["clerk", "nurse <i>", "something else"]
    assert options("Bureau score: in place of a number") == ["something else"]
    assert options("Owns") == ["no", "yes"] and not re.search("judge|doctorate", source(lender))

    search(page, {"Occupation": "something else"})
    assert "Enter another figure" in page.get_by_role("alert").inner_text()
    assert page.locator("#nearest").is_hidden()
    search(page, {"Bureau score": "76"})
    alone = [row.name for row in nearest_rows(page, release)]
    unlike = dict.fromkeys(["Occupation", "Education"], "something else")
    search(page, {"Bureau score": "76", **unlike})
    assert [row.name for row in nearest_rows(page, release)] == alone
    assert compared(page)["Occupation"][0] == ["something else"]

    # Named amounts keep their order: college is nearer to school than university is.
    rows = release[release["edu"] > 1].sort_values("edu", ascending=False)
    rows = pd.concat([rows[rows["decision"] == "approved"], release[release["edu"] == 1][-1:]])
    (path := lender.directory / "fewer.html").write_text(
        public_page(*changed(lender, rows)), "utf-8"
    )
    search(page := visit(path), {"Education": "school"})
    assert rows["edu"].iloc[0] == 3 and [x["edu"] for x in nearest_rows(page, rows)] == [2, 1]
    assert "just as near" in page.locator("#nearest").inner_text()


def test_it_says_whose_decisions_these_are_and_when_it_was_made(lender, narrow):
    record = {"created": "2026-03-05T23:10:00+00:00"}
    text = Page(public_page(*changed(lender, record=record))).text
    heading = "Example decisions by North & South <Bank> on applications for a home loan"
    assert text.count(heading) == 2  # in the title too
    assert "5 March 2026" in text and lender.result.summary["record"]["id"] in text
    assert "<h1>Example decisions</h1>" in source(narrow)


def test_the_report_is_warned_of_what_the_page_leaves_unexplained(lender, narrow):
    raw, whose = page_warnings(*changed(narrow))
    assert "raw column names 'since', 'home' on" in raw
    assert "publisher=" in whose and "subject=" in whose
    assert page_warnings(*changed(narrow, narrow.result.release[:0])) == []

    (shared,) = page_warnings(*changed(lender))
    assert "raw names: 'card', 'loan'" in shared
    page = {"share_a_label": [], "subject": None, "value_names": {"edu": {"1": "a", "2": "b"}}}
    education, job, subject = page_warnings(*changed(lender, page=page))
    assert "value 3 of 'edu'" in education and "value 10, 20 of 'job'" in job
    assert "subject=" in subject and "publisher=" not in subject
