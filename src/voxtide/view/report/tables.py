"""The result as tables of text, which the terminal and the page both show."""

from dataclasses import dataclass, field, replace

from voxtide.metrics.safety import MEASURES
from voxtide.view.report.words import (
    BLANK,
    OFFICIAL,
    WITHOUT_CLASSES,
    Result,
    label,
    number,
    score,
    span,
)

PASSED, FAILED = "passed", "FAILED"


@dataclass(frozen=True)
class Table:
    title: str
    """It heads the first column, which names the rows."""
    columns: list[str]
    rows: list[list[str]]
    note: str = ""
    meanings: dict[str, str] = field(default_factory=dict)
    """By the name of a row, for where there is room."""


def overlap(result: Result) -> list[Table | None]:
    """Return two tables of what was measured: the benchmark's scores, and those of geometry."""
    title = "Official scores" if result["benchmark"]["official"] else "Overlap"
    return [_scores(result, title, OFFICIAL), _scores(result, "Geometry", WITHOUT_CLASSES)]


def _scores(result: Result, title: str, names: tuple[str, ...]) -> Table | None:
    rows = [
        [label(name), number(result[name], name), span(result["intervals"].get(name), name)]
        for name in names
        if result[name] is not None
    ]
    return _table(title, ["Score", "95% interval"], rows)


def per_class(result: Result) -> Table | None:
    """Return each class's scores, in the benchmark's order."""
    classes = result["per_class"]
    keys = list(dict.fromkeys(key for scores in classes.values() for key in scores))
    rows = [[name, *(number(s.get(key), key) for key in keys)] for name, s in classes.items()]
    return _table("Class", [label(key).replace("RayIoU ", "at ") for key in keys], rows)


def safety(result: Result) -> list[Table | None]:
    """Return two tables: the safety scores overall and by motion, and then by range."""
    scores = result["safety"]
    measured = [name for name in MEASURES if scores["overall"][name] is not None]

    def by(parts: Result, name: str) -> list[str]:
        return [number(part[name]) for part in parts.values()]

    def overall(name: str) -> list[str]:
        key = f"safety.{name}"
        return [label(key), number(score(result, key)), span(result["intervals"].get(key))]

    motions, ranges = scores["by_motion"], scores["by_range"]
    rows = [overall(name) + by(motions, name) for name in measured]
    if scores["calibration"]:
        rows += [overall(name) + [BLANK] * len(motions) for name in ("ece", "brier")]
    columns = ["Overall", "95% interval", *map(label, motions)]
    note = "In percent. Recalls should be high, and the rest low."
    table = _table("Safety", columns, rows, note)
    return [
        table and replace(table, meanings={m.title: m.meaning for m in MEASURES.values()}),
        _table("Safety by range", list(ranges), [[label(n), *by(ranges, n)] for n in measured]),
    ]


def motion(result: Result) -> list[Table | None]:
    """Return the flow's errors, and the futures' IoU by horizon, with the other prediction's."""
    sides = {"": result.get("motion"), "Other: ": (result["comparison"] or {}).get("motion")}
    return [table for side, scores in sides.items() if scores for table in _motion(side, scores)]


def _motion(side: str, scores: Result) -> list[Table | None]:
    flow = [[label(name), number(value, name)] for name, value in scores["flow"].items()]
    columns = [f"{horizon_s:g} s" for horizon_s in scores["horizons_s"]]

    def rows(part: str) -> list[list[str]]:
        return [[label(name), *map(number, row[part])] for name, row in scores["futures"].items()]

    counts = ", ".join(f"{n:,} at {c}" for n, c in zip(scores["frames"], columns, strict=True))
    note = f"The baseline is the present, moved by the true ego motion. Frames: {counts}."
    return [
        _table(f"{side}Flow", ["m/s"], flow),
        _table(f"{side}Future IoU, movers", columns, rows("movers"), note),
        _table(f"{side}Future IoU, static", columns, rows("static")),
        _table(f"{side}Future IoU, all", columns, rows("iou")),
    ]


def comparison(result: Result) -> Table | None:
    """Return both predictions' scores, and how sure each difference is."""
    if not (other := result["comparison"]):
        return None
    rows = [
        [
            label(name),
            number(score(result, name), name),
            number(other["scores"][name], name),
            number(difference, name, "+"),
            _marked(other["intervals"].get(name), name),
        ]
        for name, difference in other["difference"].items()
        if difference is not None
    ]
    note = "* The interval, from resampling the scenes in pairs, leaves out zero."
    if not any(other["intervals"].values()):
        note = "There are too few scenes to tell these differences from chance."
    return _table("Comparison", ["This", "Other", "Difference", "95% interval"], rows, note)


def requirements(result: Result) -> Table | None:
    """Return the user's thresholds, and whether each was met."""
    rows = [
        [
            each["text"],
            "not measured" if each["value"] is None else number(each["value"], each["score"]),
            PASSED if each["passed"] else FAILED,
        ]
        for each in result["requirements"]
    ]
    return _table("Requirement", ["Score", "Result"], rows)


def _marked(interval: list[float] | None, name: str) -> str:
    leaves_out_zero = interval and (interval[0] > 0 or interval[1] < 0)
    return "* " * bool(leaves_out_zero) + span(interval, name, "+")


def _table(title: str, columns: list[str], rows: list[list[str]], note: str = "") -> Table | None:
    """Leave out each column with nothing in it, and the table if that is all of them."""
    kept = [k for k in range(len(columns)) if any(row[k + 1] != BLANK for row in rows)]
    rows = [[row[0], *(row[k + 1] for k in kept)] for row in rows]
    return Table(title, [columns[k] for k in kept], rows, note) if kept else None
