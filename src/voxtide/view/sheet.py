"""One sheet with every view of an occupancy, and its legend."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from voxtide.core.arrays import U8
from voxtide.core.colours import RAMP_TOP_M, height_colour
from voxtide.core.frame import Camera
from voxtide.core.occupancy import Occupancy
from voxtide.view import marks, palette
from voxtide.view.motion import scene_at
from voxtide.view.overlay import draw_overlay
from voxtide.view.perspective import draw_perspective
from voxtide.view.scene import Scene
from voxtide.view.top import draw_top

_WIDTH, _MARGIN, _GAP = 1600, 24, 16
_HEADER, _ROW, _CAMERA_ROW, _LEGEND, _CREDIT = 76, 600, 470, 76, 26
_CLASS_ROWS, _CLASS_COLUMNS, _CLASS_ROW = 3, 7, 30  # the same in every frame of an animation
_INNER = _WIDTH - 2 * _MARGIN
_FRAME = (44, 50, 64)


def picture(
    occupancy: Occupancy,
    *,
    camera: Camera | None = None,
    title: str = "",
    credit: str = "",
    class_names: Sequence[str] = (),
    draft: bool = False,
    flow: bool = False,
    horizon_s: float | None = None,
    mode: int | None = None,
) -> Image.Image:
    """Return the map in 3D, from above and, given a camera, over its picture.

    A `draft` casts a quarter of the rays, which is enough for the frames of an animation. `flow`
    colours by motion. `horizon_s` shows the future: the forecast's marginal or one `mode`, or else,
    with `flow` or no forecast, the map carried along its flow.
    """
    scene, when = scene_at(occupancy, class_names, flow, horizon_s, mode)
    scale, title = 1 if draft else 2, ", ".join(filter(None, (title, when)))
    legend_y = _HEADER + _ROW + (_GAP + _CAMERA_ROW if camera else 0)
    height = legend_y + _LEGEND + (_CLASS_ROWS * _CLASS_ROW if scene.classes else 0)
    height += _CREDIT if credit else 0
    sheet = Image.new("RGB", (_WIDTH, height), palette.BACKGROUND)
    _header(sheet, scene, title)
    in_3d = draw_perspective(scene, (_INNER - _GAP - _ROW, _ROW), scale)
    _place(sheet, in_3d, (_MARGIN, _HEADER), "3D")
    _place(sheet, draw_top(scene, _ROW), (_WIDTH - _MARGIN - _ROW, _HEADER), "From above")
    if camera:
        photo = Image.fromarray(camera.image())
        zoom = min(_INNER / photo.width, _CAMERA_ROW / photo.height)
        size = round(photo.width * zoom), round(photo.height * zoom)
        panel = draw_overlay(scene, occupancy, camera, photo, size, scale)
        _place(sheet, panel, ((_WIDTH - panel.width) // 2, _HEADER + _ROW + _GAP), "Camera")
    _floor_legend(sheet, legend_y + _LEGEND // 2 - 2, scene)
    if scene.classes:
        _class_legend(sheet, legend_y + _LEGEND, scene.legend(), palette.paints(scene.classes))
    else:
        _height_legend(sheet, legend_y + _LEGEND // 2 - 2)
    marks.write(sheet, (_MARGIN, height - 24), credit, 15, palette.MUTED, room_px=_INNER)
    return sheet


def _header(sheet: Image.Image, scene: Scene, title: str) -> None:
    size_m, y = scene.grid.voxel_size_m, _HEADER // 2 + 2
    extent = " x ".join(f"{n * size_m:.4g}" for n in scene.grid.shape)
    facts = f"{extent} m  ·  {size_m:g} m voxels"
    if (shown := scene.floor[scene.window()].shape) != scene.floor.shape:
        facts += f"  ·  zoomed to {max(shown) * size_m:.4g} m"
    if scene.ceiling_m is not None:
        facts += f"  ·  cut open {scene.ceiling_m:.1f} m above the floor"
    used = marks.write(sheet, (_WIDTH - _MARGIN, y), facts, 18, palette.MUTED, anchor="rm")
    marks.write(sheet, (_MARGIN, y), title or "Occupancy", 30, room_px=_INNER - used - 32)


def _place(sheet: Image.Image, panel: Image.Image, xy: tuple[int, int], name: str) -> None:
    marks.tag(panel, name)
    box = (0, 0, panel.width - 1, panel.height - 1)
    ImageDraw.Draw(panel).rounded_rectangle(box, 10, outline=_FRAME)
    mask = Image.new("L", panel.size)
    ImageDraw.Draw(mask).rounded_rectangle(box, 10, 255)
    sheet.paste(panel, xy, mask)


def _floor_legend(sheet: Image.Image, y: int, scene: Scene) -> None:
    x: float = _MARGIN
    for floor, label in palette.floor_labels(scene.classes is not None).items():
        sheet.paste(Image.fromarray(palette.hatch(np.full((22, 34), floor))), (int(x), y - 11))
        x += 68 + marks.write(sheet, (x + 43, y), label, 18)
    centre = np.array([x + 9, y + 2])
    marks.mark_ego(sheet, lambda xy: centre - xy[:, ::-1], 22)
    marks.write(sheet, (x + 28, y), "Ego", 18)


def _class_legend(sheet: Image.Image, top: int, names: dict[int, str], colours: U8) -> None:
    """Fill a table of fixed size. If the classes overflow it, its last cell counts the rest."""
    room, width = _CLASS_ROWS * _CLASS_COLUMNS, _INNER // _CLASS_COLUMNS
    for place, (index, name) in enumerate(list(names.items())[:room]):
        x, y = _MARGIN + place % _CLASS_COLUMNS * width, top + place // _CLASS_COLUMNS * _CLASS_ROW
        if place == room - 1 and len(names) > room:
            marks.write(sheet, (x, y), f"and {len(names) - place} more", 18, palette.MUTED)
        else:
            sheet.paste(tuple(colours[index].tolist()), (x, y - 11, x + 34, y + 11))
            marks.write(sheet, (x + 43, y), name, 18, room_px=width - 48)


def _height_legend(sheet: Image.Image, y: int) -> None:
    width = 280
    left = _WIDTH - _MARGIN - width
    marks.write(sheet, (left - 16, y), "Occupied, by height", 18, anchor="rm")
    ramp = height_colour(np.tile(np.linspace(0, RAMP_TOP_M, width), (14, 1)))
    sheet.paste(Image.fromarray(ramp), (left, y - 11))
    top = int(RAMP_TOP_M)
    for metres in range(top + 1):
        anchor = "lm" if metres == 0 else "rm" if metres == top else "mm"
        label = f"{metres}+ m" if metres == top else str(metres)
        marks.write(sheet, (left + width * metres / top, y + 15), label, 14, anchor=anchor)
