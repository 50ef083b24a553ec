"""What the manual's sentences point to exists."""

import re
from functools import reduce
from importlib.util import find_spec
from urllib.parse import urlsplit

import voxtide as vt
from tests.docs.pages import PAGES, ROOT, anchors, blocks, each_page, links, spans
from tests.docs.runner import FLAG, check_flags, flags
from voxtide.cli.app import app


def _local_links(page):
    parts = (urlsplit(link) for link in links(page))
    local = (part for part in parts if not part.scheme)
    return [((page.parent / p.path).resolve() if p.path else page, p.fragment) for p in local]


@each_page
def test_links_lead_to_files_and_headings(page):
    for file, anchor in _local_links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{file.name} has no heading #{anchor}"


def test_every_page_can_be_reached_from_the_readme():
    reached = PAGES[:1]
    for page in reached:
        reached += {file for file, _ in _local_links(page) if file in PAGES} - set(reached)
    assert set(reached) == set(PAGES)


@each_page
def test_commands_and_names_in_sentences_exist(page):
    for span in spans(page):
        if re.match(r"voxtide [a-z]", span):
            check_flags(span)
        for name in re.findall(r"\bvt\.([\w.]*\w)", span):
            reduce(getattr, name.split("."), vt)
        for name in re.findall(r"python -m benchmarks[ .]([a-z_]+)", span):
            assert find_spec(f"benchmarks.{name}"), span


@each_page
def test_lone_flags_exist(page):
    """Each is voxtide's, a benchmark's, or that of a program in one of the page's blocks."""
    shown = [text for _, _, text in blocks(page)]
    scripts = [path.read_text() for path in (ROOT / "benchmarks").rglob("*.py")]
    ours = (flags(name) if name.isalpha() else {name} for name in app)
    known = set(re.findall(FLAG, " ".join(shown + scripts))).union(*ours)
    for span in spans(page):
        assert not span.startswith("--") or set(re.findall(FLAG, span)) <= known, span
