"""Rows as Markdown, printed as they come."""

import traceback


def print_rows(rows):
    """Print each row at once, under a new header wherever the columns change."""
    columns = None
    for row in rows:
        if list(row) != columns:
            gap, columns = "\n" * (columns is not None), list(row)
            print(f"{gap}|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
        print("|", " | ".join(map(str, row.values())), "|", flush=True)


def guarded(what, rows):
    """Yield a generator's rows. An error ends them with a row of its own, and nothing else."""
    try:
        yield from rows
    except Exception as error:
        traceback.print_exc()
        yield {"Failed": what, "Error": f"{type(error).__name__}: {error}".splitlines()[0]}


def figure(value, digits=1):
    """Return a score as text, or a dash for one that was not measured."""
    return "-" if value is None else f"{value:.{digits}f}"
