"""Every link, anchor and picture in the docs resolves, as does each page that the source names."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """Those that GitHub makes of the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    broken = [
        (path, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}


def test_every_picture_is_shown():
    shown = {path for page in PAGES for path, _ in links(page)}
    assert set(ROOT.glob("docs/images/*")) <= shown


def test_the_pages_that_the_source_names_exist():
    patterns = ["vsexplore/**/*.py", "benchmarks/*.py", "conf/**/*.yaml"]
    named = {
        (file, name)
        for pattern in patterns
        for file in ROOT.glob(pattern)
        for name in re.findall(r"docs/\w+\.md", file.read_text(encoding="utf-8"))
    }
    assert named and not [(file, name) for file, name in named if not (ROOT / name).exists()]
