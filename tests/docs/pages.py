"""The README and the manual, as a Markdown parser sees them."""

import re
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    """Return the language, the first line's number and the text of each fenced block."""
    fences = (token for token in _tokens(page) if token.type == "fence")
    return [(token.info, token.map[0] + 2, token.content) for token in fences]


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def spans(page):
    """Return the code that stands in sentences and tables."""
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    """Return where the links and the pictures point."""
    targets = (token.attrGet("href") or token.attrGet("src") for token in _inline(page))
    return [target for target in targets if target]


def anchors(page):
    """Return the names that GitHub gives the headings."""
    tokens = _tokens(page)
    titles = (tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
