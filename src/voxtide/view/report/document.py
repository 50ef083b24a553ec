"""The result as one HTML file, with no script and nothing to fetch."""

import html
from collections.abc import Iterable, Iterator, Mapping
from string import Template

from voxtide.core.scoring import Sample
from voxtide.view.assets import policy_hash, read_asset
from voxtide.view.report import plots, tables, words
from voxtide.view.report.frames import frames
from voxtide.view.report.markup import Markup, join, tag
from voxtide.view.report.tables import FAILED, PASSED, Table
from voxtide.view.report.words import BLANK, Result, label, number

_HEADLINES = (
    "miou",
    "iou",
    "ray_iou",
    "mave",
    "occ_score",
    "safety.corridor_recall",
    "safety.false_free",
)
_BARRED = label("iou"), label("ray_iou")
_VERDICT_CLASSES = {PASSED: "pass", FAILED: "fail"}


def page(result: Result, worst: Iterable[Sample]) -> str:
    """Return the page, in ASCII. `worst` has a sample for each of the result's `worst_frames`."""
    return document(words.heading(result), words.facts(result), _body(result, worst))


def document(title: str, facts: Mapping[str, str], body: Iterable[Markup]) -> str:
    """Return a page in ASCII that starts with its title and a list of facts."""
    style = read_asset("report.css")
    listed = tag("dl", *(join([tag("dt", k), tag("dd", v)]) for k, v in facts.items()))
    text = Template(read_asset("report.html")).substitute(
        title=html.escape(title),
        body=join([tag("h1", title), listed, *body]),
        style=style,
        style_hash=policy_hash(style),
    )
    return text.encode("ascii", "xmlcharrefreplace").decode()


def _body(result: Result, worst: Iterable[Sample]) -> Iterator[Markup]:
    measured = [name for name in _HEADLINES if words.score(result, name) is not None]
    yield tag("div", *(_card(result, name) for name in measured), class_="cards")
    for title, lines in words.remarks(result).items():  # beside the figures that they qualify
        yield tag("aside", tag("h3", title), tag("ul", *(tag("li", line) for line in lines)))
    yield from section("Requirements", [table_panel(tables.requirements(result))])
    yield from section("Against the other prediction", [table_panel(tables.comparison(result))])
    overlap = [table_panel(table, "panel") for table in tables.overlap(result)]
    yield from section("Overlap", [*overlap, table_panel(tables.per_class(result))])
    overall, by_range = tables.safety(result)
    panels = [table_panel(overall), *plots.panels(result), table_panel(by_range, "panel")]
    yield from section("Safety", panels)
    yield from section("Motion", [table_panel(table, "panel") for table in tables.motion(result)])
    if result["worst_frames"]:
        yield from (tag("h2", "Worst frames"), frames(result["worst_frames"], worst))


def _card(result: Result, name: str) -> Markup:
    lines = []
    if interval := result["intervals"].get(name):
        lines.append(f"95%: {words.span(interval, name)}")
    if (other := result["comparison"]) and other["difference"].get(name) is not None:
        lines.append(f"{number(other['difference'][name], name, '+')} against the other")
    return card(label(name), number(words.score(result, name), name), lines)


def card(title: str, value: str, notes: Iterable[str]) -> Markup:
    """Return one headline figure."""
    small = (tag("small", line) for line in notes)
    return tag("div", tag("span", title), tag("b", value), *small, class_="card")


def section(title: str, panels: Iterable[Markup | None]) -> Iterator[Markup]:
    """Yield a heading and its panels, unless there are none."""
    if shown := [panel for panel in panels if panel]:
        yield from (tag("h2", title), tag("div", *shown, class_="panels"))


def table_panel(table: Table | None, style: str = "panel wide") -> Markup | None:
    """Return a table, if there is one, as a panel."""
    if table is None:
        return None
    head = tag("tr", *(tag("th", name, scope="col") for name in [table.title, *table.columns]))
    rows = (
        tag("tr", _row_name(name, table), *map(_cell, table.columns, cells))
        for name, *cells in table.rows
    )
    drawn = tag("table", tag("thead", head), tag("tbody", *rows))
    return tag("div", drawn, table.note and tag("p", table.note), class_=style)


def _row_name(name: str, table: Table) -> Markup:
    meaning = table.meanings.get(name)
    return tag("th", name, tag("small", meaning) if meaning else "", scope="row")


def _cell(column: str, text: str) -> Markup:
    if text in _VERDICT_CLASSES:
        return tag("td", text, class_=_VERDICT_CLASSES[text])
    if column not in _BARRED:
        return tag("td", text)
    bar = tag("rect", width=f"{0 if text == BLANK else text}%", height="100%", fill="currentColor")
    return tag("td", tag("svg", bar, class_="bar this"), tag("span", text, class_="number"))
