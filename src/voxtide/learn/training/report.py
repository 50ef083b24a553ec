"""A run's curves, scores and pictures."""

import base64
import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from voxtide.core.occupancy import Occupancy
from voxtide.learn.training.folder import CURVES, PAGE, SCORES, Record
from voxtide.store.files import write_whole
from voxtide.view.report.chart import Series, chart
from voxtide.view.report.document import card, document, section, table_panel
from voxtide.view.report.markup import Markup, tag
from voxtide.view.report.tables import Table
from voxtide.view.report.words import number
from voxtide.view.scene import make_scene
from voxtide.view.top import draw_top

_ERRORS = {"ray_error": "Range error (%)", "photometric_error": "Photometric error (%)"}
_HEADLINES = {"iou": "IoU", "miou": "mIoU", "ray_iou": "RayIoU"} | _ERRORS
_CHARTS = {"loss": "Loss", "iou": "IoU", "miou": "mIoU"} | _ERRORS
_CHARTS |= {"examples_per_s": "Examples a second"}
Samples = Sequence[tuple[Occupancy, Occupancy | None]]
_PICTURE_PX = 600


def headlines(scores: Mapping[str, Any]) -> str:
    """Return the main scores in a few words."""
    told = (f"{v} {scores[k]:.1f}" for k, v in _HEADLINES.items() if scores.get(k) is not None)
    return ", ".join(told) or "nothing to score"


def write_report(out: Path, record: Record, samples: Samples, class_names: Sequence[str]) -> None:
    """Write the curves as CSV, the last scores as JSON, and a page of both."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in record.rows for key in row)))
    writer.writeheader()
    writer.writerows(record.rows)
    write_whole(out / CURVES, text.getvalue().encode())
    write_whole(out / SCORES, json.dumps(record.scores, indent=2).encode())
    write_whole(out / PAGE, _page(out.resolve().name, record, samples, class_names).encode())


def _page(name: str, record: Record, samples: Samples, class_names: Sequence[str]) -> str:
    scores, per_class = record.scores, record.scores.get("per_class", {})
    facts = {
        "Steps": f"{record.step:,}",
        "Time": f"{record.elapsed_s / 60:.1f} min",
        "Clips": f"{len(record.clips):,}",
    }
    cards = [
        card(v, number(scores[k]), []) for k, v in _HEADLINES.items() if scores.get(k) is not None
    ]
    pictures = [
        _picture(f"{title}, clip {index}", occupancy, class_names)
        for index, sample in enumerate(samples, 1)
        for title, occupancy in zip(("Prediction", "Truth"), sample, strict=True)
        if occupancy is not None
    ]
    classes = Table("Class", ["IoU"], [[k, number(v)] for k, v in per_class.items()], "")
    body = [
        tag("div", *cards, class_="cards"),
        *section("Curves", [_curve(record, *each) for each in _CHARTS.items()]),
        *section("Held-out clips", pictures),
        *section("Classes", [table_panel(classes, "panel")] if per_class else []),
    ]
    return document(f"Training: {name}", facts, body)


def _curve(record: Record, key: str, title: str) -> Markup | None:
    points = [(row["step"], row[key], "") for row in record.rows if row.get(key) is not None]
    if not points:
        return None
    drawn = chart([Series(points, radius_px=2)], "Step", title)
    return tag("div", tag("h3", title), drawn, class_="panel")


def _picture(title: str, occupancy: Occupancy, class_names: Sequence[str]) -> Markup:
    png = io.BytesIO()
    draw_top(make_scene(occupancy, class_names), _PICTURE_PX).save(png, "png", compress_level=1)
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return tag(
        "div", tag("h3", title), tag("img", src=source, alt=title, width="100%"), class_="panel"
    )
