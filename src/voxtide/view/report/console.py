"""The result for a terminal of 80 columns."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich import table as rich_table
from rich.console import Group, RenderableType
from rich.text import Text

from voxtide.view.report import tables, words
from voxtide.view.report.tables import FAILED, PASSED, Table
from voxtide.view.report.words import Result

_VERDICT_STYLES = {PASSED: "green", FAILED: "bold red"}


def terminal(result: Result) -> Group:
    """Return the report, for a rich console to print."""
    return Group(*_parts(result))


def _parts(result: Result) -> Iterator[RenderableType]:
    yield _text(words.heading(result), "bold")
    yield _hanging(words.facts(result).items())
    shown = [tables.per_class(result), *tables.overlap(result), *tables.safety(result)]
    for table in filter(None, [*shown, *tables.motion(result), tables.comparison(result)]):
        yield from _table(table)
    for title, lines in words.remarks(result).items():
        yield from (Text(), _text(title, "bold"), _hanging(("-", line) for line in lines))
    if required := tables.requirements(result):  # last, where a failed job's log is read
        yield from _table(required)


def _table(table: Table) -> Iterator[RenderableType]:
    drawn = rich_table.Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    drawn.pad_edge, drawn.header_style = False, ""
    drawn.add_column(_text(table.title, "bold"), overflow="fold")
    for name in table.columns:
        drawn.add_column(_text(name), justify="right", overflow="fold")
    for name, *cells in table.rows:
        drawn.add_row(_text(name), *(_text(c, _VERDICT_STYLES.get(c, "")) for c in cells))
    yield from (Text(), drawn)
    if table.note:
        yield _text(table.note, "dim")


def _hanging(rows: Iterable[Sequence[str]]) -> rich_table.Table:
    grid = rich_table.Table.grid(padding=(0, 1))
    grid.add_column(style="dim")
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*map(_text, row))
    return grid


def _text(text: str, style: str = "") -> Text:
    """Users' names are neither markup nor commands to the terminal."""
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text), style)
