"""Points and lines on two axes that start at zero, as inline SVG."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from voxtide.view.report.markup import Markup, tag

_WIDTH, _HEIGHT = 520, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 54, 500, 14, 294
_LETTER_PX, _LINE_PX = 7, 14

Point = tuple[float, float, str]
"""x, y and a label, which may be empty."""


@dataclass(frozen=True)
class Series:
    points: Sequence[Point]
    style: str = "this"
    """A class of the style sheet."""
    joined: bool = True
    radius_px: float = 3.5


def chart(series: Sequence[Series], x_title: str, y_title: str) -> Markup:
    """Return the chart. Where labels would overlap, the earlier series keeps its own."""
    points = [point for each in series for point in each.points]
    xs, ys = (_ticks(max(values)) for values in ([p[0] for p in points], [p[1] for p in points]))

    def place(x: float, y: float, label: str) -> Point:
        across, up = (_RIGHT - _LEFT) * x / xs[-1], (_BOTTOM - _TOP) * y / ys[-1]
        return round(_LEFT + across, 1), round(_BOTTOM - up, 1), label

    return tag(
        "svg",
        *_axes(xs, ys, x_title, y_title),
        *(_marks(each, [place(*p) for p in each.points]) for each in reversed(series)),
        *_labels([place(*p) for p in points if p[2]]),
        class_="chart",
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        aria_label=f"{y_title} against {x_title}",
    )


def _ticks(most: float) -> list[float]:
    """Return round values from zero to `most` or just past it."""
    most = most or 1.0
    unit = 10.0 ** math.floor(math.log10(most / 5))
    step = next(n * unit for n in (1, 2, 5, 10) if 5 * n * unit >= most)
    return [k * step for k in range(math.ceil(most / step - 1e-9) + 1)]


def _axes(xs: list[float], ys: list[float], x_title: str, y_title: str) -> Iterator[Markup]:
    for value in xs:
        x = round(_LEFT + (_RIGHT - _LEFT) * value / xs[-1], 1)
        yield tag("path", d=f"M{x} {_TOP}V{_BOTTOM}", class_="grid")
        yield tag("text", f"{value:g}", x=x, y=_BOTTOM + 19, text_anchor="middle")
    for value in ys:
        y = round(_BOTTOM - (_BOTTOM - _TOP) * value / ys[-1], 1)
        yield tag("path", d=f"M{_LEFT} {y}H{_RIGHT}", class_="grid")
        yield tag("text", f"{value:g}", x=_LEFT - 9, y=y + 4, text_anchor="end")
    yield tag("text", x_title, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 6, text_anchor="middle")
    upright = f"translate(12 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
    yield tag("text", y_title, transform=upright, text_anchor="middle")


def _marks(series: Series, pixels: list[Point]) -> Markup:
    marks = [tag("circle", cx=x, cy=y, r=series.radius_px) for x, y, _ in pixels]
    if series.joined:
        line = " ".join(f"{x},{y}" for x, y, _ in pixels)
        marks += [tag("polyline", points=line, fill="none", stroke="currentColor", opacity=0.7)]
    return tag("g", *marks, class_=series.style, fill="currentColor", stroke_width=1.5)


def _labels(pixels: list[Point]) -> Iterator[Markup]:
    """Put each label at the first corner of its point that is clear and inside the chart."""
    taken: list[tuple[float, float, float]] = []
    for x, y, label in pixels:
        width = _LETTER_PX * len(label)
        corners = [(left, base) for left in (x + 8, x - 8 - width) for base in (y - 7, y + 16)]
        for left, base in corners:
            inside = _LEFT <= left <= _WIDTH - width and _LINE_PX <= base <= _BOTTOM
            if inside and not any(
                left < end and start < left + width and abs(base - line) < _LINE_PX
                for start, end, line in taken
            ):
                taken.append((left, left + width, base))
                yield tag("text", label, x=round(left, 1), y=round(base, 1), class_="label")
                break
