"""The safety scores as charts."""

from collections.abc import Iterable, Iterator

from voxtide.view.report.chart import Point, Series, chart
from voxtide.view.report.markup import Markup, tag
from voxtide.view.report.words import Result, number

_ERROR_AXES = "False-occupied, % (needless braking)", "False-free, % (collisions)"
_KEYS = {"this": "This prediction", "other": "The other"}
_DIAGONAL = Series([(0, 0, ""), (100, 100, "")], "ideal", radius_px=0)


def panels(result: Result) -> list[Markup]:
    """Return the charts that the result has the data for."""
    safeties = {"this": result["safety"]}
    if other := result["comparison"]:
        overall = {name.removeprefix("safety."): v for name, v in other["scores"].items()}
        only_overall = {"overall": overall, "by_range": {}, "calibration": None}
        safeties["other"] = other.get("safety", only_overall)
    calibrations = {k: s["calibration"] for k, s in safeties.items() if s["calibration"]}
    return [*_by_range(safeties), *_by_threshold(calibrations), *_reliability(calibrations)]


def _by_range(safeties: dict[str, Result]) -> Iterator[Markup]:
    series = [
        Series(_errors([("overall", safety["overall"])]), style, joined=False, radius_px=7)
        for style, safety in safeties.items()
    ] + [Series(_errors(safety["by_range"].items()), style) for style, safety in safeties.items()]
    note = "Overall and by range. The best place is the bottom left corner."
    yield from _panel("False-free against false-occupied", series, _ERROR_AXES, note)


def _by_threshold(calibrations: dict[str, Result]) -> Iterator[Markup]:
    def name(threshold: float, style: str) -> str:
        return f"{threshold:g}" if style == "this" and round(100 * threshold) % 20 == 10 else ""

    series = [
        Series(_errors((name(row["threshold"], style), row) for row in each["thresholds"]), style)
        for style, each in calibrations.items()
    ]
    note = "Each point calls a voxel occupied from that probability up."
    yield from _panel("The two errors across thresholds", series, _ERROR_AXES, note)


def _reliability(calibrations: dict[str, Result]) -> Iterator[Markup]:
    if not calibrations:
        return
    series = [
        Series([(row["confidence"], row["frequency"], "") for row in each["bins"]], style)
        for style, each in calibrations.items()
    ]
    errors = " and ".join(number(each["ece"]) for each in calibrations.values())
    note = f"Honest probabilities lie on the diagonal. Calibration error: {errors}."
    axes = "Predicted probability of occupied, %", "Truly occupied, %"
    yield from _panel("Reliability", [*series, _DIAGONAL], axes, note)


def _errors(rows: Iterable[tuple[str, Result]]) -> list[Point]:
    points = [(row["false_occupied"], row["false_free"], name) for name, row in rows]
    return [point for point in points if None not in point]


def _panel(title: str, series: list[Series], axes: tuple[str, str], note: str) -> Iterator[Markup]:
    styles = {each.style for each in series if each.points}
    if not styles:
        return
    keys = [tag("li", f"● {text}", class_=k) for k, text in _KEYS.items() if k in styles]
    legend = tag("ul", *keys, class_="legend") if "other" in styles else ""
    drawn = chart(series, *axes)
    yield tag("div", tag("h3", title), drawn, legend, tag("p", note), class_="panel")
