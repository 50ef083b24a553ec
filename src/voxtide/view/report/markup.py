"""HTML in which every string is text unless it was built here."""

import html
from collections.abc import Iterable


class Markup(str):
    """Finished HTML, which is not escaped again."""


def join(children: Iterable[str]) -> Markup:
    """Return the children in a row, with plain strings escaped."""
    return Markup("".join(c if isinstance(c, Markup) else html.escape(c) for c in children))


def tag(name: str, *children: str, **attributes: str | float) -> Markup:
    """Return an element. Write `class_` for class and `text_anchor` for text-anchor."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    end = "" if name == "img" else f"{join(children)}</{name}>"
    return Markup(f"<{name}{written}>{end}")
