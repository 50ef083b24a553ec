"""The worst frames, drawn as differences."""

import base64
import io
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from voxtide.core.scoring import Sample
from voxtide.view import palette
from voxtide.view.perspective import draw_perspective
from voxtide.view.report.difference import LEGEND, difference_scene
from voxtide.view.report.markup import Markup, tag
from voxtide.view.report.words import Result, label, number
from voxtide.view.scene import BAND_TOP_M, Floor
from voxtide.view.top import draw_top

_SIZE_PX = 600
_SWATCH_PX = 26, 16
_READING = (
    "From above, x is up and y is left, and each column shows its gravest voxel, in the "
    "legend's order. Free space that the truth did not observe is drawn on the floor, where it is "
    f"within {BAND_TOP_M:g} m of the road. Voxels outside the mask are drawn too."
)


def frames(scores: Sequence[Result], worst: Iterable[Sample]) -> Markup:
    """Return the legend and a figure for each of `worst`, whose `scores` are in the same order."""
    figures = list(map(_figure, scores, worst))  # which holds one sample at a time
    key = legend(LEGEND.values(), "Unobserved in the truth")
    return tag("div", tag("p", _READING), key, *figures, class_="frames")


def _figure(scores: Result, sample: Sample) -> Markup:
    scene = difference_scene(sample.prediction, sample.truth)
    in_3d = draw_perspective(scene, (_SIZE_PX * 3 // 2, _SIZE_PX), scale=2)
    title = " / ".join(filter(None, (sample.scene, sample.name)))
    facts = [f"{label(k)} {number(scores[k])}" for k in ("iou", "miou") if scores[k] is not None]
    return tag(
        "figure",
        tag("figcaption", tag("h3", title, tag("small", " · ".join(facts)))),
        tag("div", image(in_3d, "In 3D"), image(draw_top(scene, _SIZE_PX), "From above")),
        class_="panel",
    )


def legend(colours: Iterable[tuple[str, tuple[int, int, int]]], hatched: str) -> Markup:
    """Return a swatch for each named colour, and one for the hatching."""
    swatches = {text: Image.new("RGB", _SWATCH_PX, colour) for text, colour in colours}
    hatching = palette.hatch(np.full(_SWATCH_PX[::-1], Floor.UNOBSERVED))
    swatches[hatched] = Image.fromarray(hatching)
    items = (tag("li", image(swatch, ""), text) for text, swatch in swatches.items())
    return tag("ul", *items, class_="legend")


def image(picture: Image.Image, alt: str) -> Markup:
    """Return a picture that the page holds itself."""
    file = io.BytesIO()
    picture.save(file, "png", compress_level=3)
    data = base64.b64encode(file.getvalue()).decode()
    return tag("img", src=f"data:image/png;base64,{data}", alt=alt)
