"""The committee's report, on a screen and on paper."""

import re

import pytest
from pypdfium2 import PdfDocument, raw

A4_BETWEEN_MARGINS = 680  # pixels

CUT_WORDS = r"""() => [...document.querySelectorAll("h1, h2, h3, th, dt")].flatMap(heading => {
    const text = heading.firstChild;
    return [...(text?.data ?? "").matchAll(/\w+/g)].filter(word => {
        const range = new Range();
        range.setStart(text, word.index);
        range.setEnd(text, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(word => word[0]);
})"""


@pytest.mark.parametrize("width", [360, 1280])
def test_it_fits_the_screen_and_axe_finds_nothing(published, visit, violations, width):
    page = visit(published.directory / "report.html", width)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    # A phone has room for the decision, and a desktop for all four answers.
    first = page.locator("#answers" if width > 1000 else "#answers .box").bounding_box()
    assert first["y"] + first["height"] < 600
    assert violations(page) == []


def test_it_prints_whole(published, visit):
    page = visit(published.directory / "report.html", A4_BETWEEN_MARGINS)
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == A4_BETWEEN_MARGINS
    assert page.evaluate(CUT_WORDS) == []

    sheets = list(PdfDocument(page.pdf(prefer_css_page_size=True)))
    texts = [re.sub(r"\s", "", sheet.get_textpage().get_text_bounded()) for sheet in sheets]

    def sheet_with(text):
        start = re.sub(r"\s", "", text)[:50]
        return next(number for number, found in enumerate(texts) if start in found)

    assert sheet_with("How well it explains") == 0
    assert sheet_with("metric=max") >= sheet_with(published.result.summary["record"]["data_sha256"])
    captions = [sheet_with(text) for text in page.locator("figcaption").all_inner_texts()]
    images = [list(sheet.get_objects([raw.FPDF_PAGEOBJ_IMAGE])) for sheet in sheets]
    assert captions and [n for n, found in enumerate(images) for _ in found] == captions
    for figure in page.locator(".together:has(figure)").all():
        introduction, caption = (figure.locator(x).first.inner_text() for x in ("p", "figcaption"))
        assert sheet_with(introduction) == sheet_with(caption)
