"""The quality report as one HTML file, with no script and nothing to fetch."""

from collections.abc import Iterator, Mapping, Sequence

from voxtide.view.quality.faults import LEGEND, Faults
from voxtide.view.quality.ranking import BY_NAME, reasons
from voxtide.view.report.chart import Point, Series, chart
from voxtide.view.report.document import card, document, section, table_panel
from voxtide.view.report.frames import image, legend
from voxtide.view.report.markup import Markup, tag
from voxtide.view.report.tables import Table
from voxtide.view.report.words import Result, number
from voxtide.view.top import draw_top

_SIZE_PX = 600
_MOST_POINTS = 400
_METHOD = (
    "Each frame's labels, as they would be without its own sweep, against that sweep. "
    "No ground truth is used."
)
_NOTHING = "No sweep fell on space that another had observed, so there was nothing to judge."
_READING = (
    "The worst frame of each of the worst seconds, from above: x is up and y is left. "
    "A fault shows through whatever is over it."
)


def page(summary: Result, shown: Mapping[int, Faults], class_names: Sequence[str]) -> str:
    """Return the page. `shown` has the frames to draw, by index and worst first."""
    frames = summary["frames"]
    judged = sum(frame["badness"] is not None for frame in frames)
    facts = {
        "Frames": f"{len(frames):,}, of which {judged:,} could be judged",
        "Test": _METHOD,
        "Data": summary["credit"],
    }
    body = _body(summary, shown, class_names) if judged else [tag("aside", _NOTHING)]
    return document(
        f"Label quality: {summary['name']}", {k: v for k, v in facts.items() if v}, body
    )


def _body(summary: Result, shown: Mapping[int, Faults], names: Sequence[str]) -> Iterator[Markup]:
    measured = [name for name, value in summary["measures"].items() if value is not None]
    cards = (
        card(BY_NAME[k].title, BY_NAME[k].write(summary["measures"][k]), [BY_NAME[k].meaning])
        for k in measured
    )
    yield tag("div", *cards, class_="cards")
    yield from section("Worst frames", [table_panel(_ranking(summary, measured))])
    by_index = {frame["index"]: frame for frame in summary["frames"]}
    frames = [by_index[index] for index in shown]
    figures = (_figure(f, summary["measures"], shown[f["index"]], names) for f in frames)
    drawn = tag("div", *figures, class_="panels")
    yield tag("div", tag("p", _READING), legend(LEGEND, "Unobserved"), drawn, class_="frames")
    yield from section("Over time", (_curve(summary, name, frames) for name in measured))


def _ranking(summary: Result, names: Sequence[str]) -> Table:
    rows = [
        [f"Frame {frame['index']}", number(frame["badness"])]
        + [BY_NAME[name].write(frame.get(name)) for name in names]
        for frame in summary["worst_frames"]
    ]
    note = "Badness is a weighted mean of the measures; 0 is perfect. Frames count from 0."
    return Table("Frame", ["Badness", *(BY_NAME[name].title for name in names)], rows, note=note)


def _figure(frame: Result, log: Result, faults: Faults, class_names: Sequence[str]) -> Markup:
    title = tag("h3", f"Frame {frame['index']}", tag("small", faults.describe(class_names)))
    picture = image(draw_top(faults.scene(), _SIZE_PX), "From above")
    why = (tag("p", reason) for reason in reasons(frame, log))
    return tag("figure", tag("figcaption", title), picture, *why, class_="panel")


def _curve(summary: Result, name: str, shown: Sequence[Result]) -> Markup:
    measure, start_ns = BY_NAME[name], min(frame["timestamp_ns"] for frame in summary["frames"])

    def points(frames: Sequence[Result], labelled: bool) -> list[Point]:
        return [
            ((f["timestamp_ns"] - start_ns) / 1e9, f[name], str(f["index"]) if labelled else "")
            for f in frames
            if f.get(name) is not None
        ]

    every = points(summary["frames"], False)
    step = -(-len(every) // _MOST_POINTS)
    line = [
        max(every[k : k + step], key=lambda point: measure.points(point[1]))
        for k in range(0, len(every), step)
    ]
    marked = Series(points(shown, True), "other", joined=False)
    drawn = chart([marked, Series(line, radius_px=1.5)], "Time, s", measure.unit)
    note = "The frames shown above are numbered."
    if step > 1:
        note += f" Each other point is the worst of {step} frames."
    return tag("div", tag("h3", measure.title), drawn, tag("p", note), class_="panel")
