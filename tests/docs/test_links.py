"""The manual's relative links resolve, and its index has every page."""

import re

import pytest
from checkout import ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yields the file and the anchor of each relative link."""
    for target in re.findall(r"\]\((?!\w+:)([^)]*)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path if path else page).resolve(), anchor


def broken_links(page):
    return [
        (file.name, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# Use `tenure run`, twice\n```sh\n# Comment\n```\n"
        "[a](#use-tenure-run-twice) [b](page.md#comment) [c](gone.md) [d](https://example.org)\n"
    )
    assert broken_links(page) == [("page.md", "comment"), ("gone.md", "")]


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    listed = {file for file, _ in links(index)}
    assert [page for page in MANUAL if page != index and page.resolve() not in listed] == []
