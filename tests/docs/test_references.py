"""What the manual's sentences point to exists."""

import re
from functools import reduce
from urllib.parse import urlsplit

import voxtide as vt
from tests.docs.pages import PAGES, anchors, each_page, links, spans
from tests.docs.runner import check_flags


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
