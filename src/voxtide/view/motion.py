"""Scenes coloured by how things move, or by how likely they are to be there."""

import colorsys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxtide.core.arrays import I64, U8, Array
from voxtide.core.colours import FREE_ROAD_COLOUR
from voxtide.core.errors import VoxtideError
from voxtide.core.flow import flow_at, is_moving
from voxtide.core.future import THRESHOLD, future_occupancy
from voxtide.core.occupancy import Occupancy, State
from voxtide.view.scene import OBSTACLE, Classes, Scene, make_scene

ROAD, STANDING, UNKNOWN, MOVING = range(4)
"""Ids. From `MOVING` on come eight ways, fast and then slow, and from `LIKELY` on probabilities."""
_WAYS = (
    "forward",
    "forward left",
    "left",
    "back left",
    "back",
    "back right",
    "right",
    "forward right",
)
_HUES = (0.0, 0.08, 0.15, 0.33, 0.58, 0.68, 0.78, 0.9)  # not the floor's teal
SLOW_MPS = 3.0
LIKELY = MOVING + 2 * len(_WAYS)
CHANCES = (THRESHOLD, 0.4, 0.6, 0.8)
NAMES = (
    *("Free, road seen", "Standing", "Flow unknown"),
    *(f"Moving {way}" for way in _WAYS),
    *(f"Slowly {way}" for way in _WAYS),
    *(f"Mover, {low:.0%} to {low + 0.2:.0%}" for low in CHANCES),
)
COLOURS = np.zeros((256, 3), np.uint8)
COLOURS[: len(NAMES)] = [
    *(FREE_ROAD_COLOUR, (196, 202, 212), (140, 124, 104)),
    *(np.multiply(colorsys.hsv_to_rgb(h, s, 1), 255) for s in (0.9, 0.45) for h in _HUES),
    *((255, 236, 130), (255, 178, 60), (250, 104, 40), (222, 20, 90)),
]


def flow_ids(flow_mps: Array) -> U8:
    """Return the ids of (N, 3) velocities."""
    ids = np.where(np.abs(flow_mps).max(axis=1, initial=0) < np.inf, STANDING, UNKNOWN)
    moving = is_moving(flow_mps)
    x, y = flow_mps[moving, :2].T
    ways = np.rint(np.arctan2(y, x) * (len(_WAYS) / (2 * np.pi))) % len(_WAYS)
    ids[moving] = MOVING + ways + len(_WAYS) * (np.hypot(x, y) < SLOW_MPS)
    return ids.astype(np.uint8)


def scene_at(
    occupancy: Occupancy,
    class_names: Sequence[str],
    flow: bool,
    horizon_s: float | None,
    mode: int | None,
) -> tuple[Scene, str]:
    """Return the scene now or at a horizon, by the forecast or else the flow, and what it shows."""
    forecast = occupancy.forecast
    if mode is not None and (forecast is None or flow):
        raise VoxtideError(
            "--mode needs a frame with a forecast, and no --flow. Leave it out to carry the frame "
            "along its flow."
        )
    if forecast is not None and not flow and (horizon_s or mode is not None):
        horizon_s = float(forecast.horizons_s[-1]) if horizon_s is None else horizon_s
        scene = _forecast_scene(occupancy, horizon_s, mode)
        if mode is None:
            return scene, f"in {horizon_s:g} s, marginal"
        return scene, f"in {horizon_s:g} s, mode {mode} ({forecast.mode_probabilities[mode]:.0%})"
    if (flow or horizon_s) and occupancy.flow_mps is None:
        raise VoxtideError(
            "The frame has no flow. Give the output of predict, label or map --flow, or leave out "
            "--flow and --horizon."
        )
    if horizon_s:
        from voxtide.planning.carrying import advect

        occupancy = advect(occupancy, horizon_s)
    scene = make_scene(occupancy, class_names)
    if flow:
        cells = np.flatnonzero(scene.voxels >= OBSTACLE)
        scene = _painted(scene, cells, flow_ids(flow_at(occupancy, cells)))
    return scene, f"in {horizon_s:g} s, by flow" if horizon_s else ""


def _forecast_scene(present: Occupancy, horizon_s: float, mode: int | None) -> Scene:
    assert present.forecast is not None
    future = future_occupancy(present, horizon_s, mode)
    scene = make_scene(replace(future, interior=present.interior))
    cells = np.flatnonzero(scene.voxels >= OBSTACLE)
    ids = flow_ids(flow_at(present, cells))
    is_new = (ids >= MOVING) | (present.state.take(cells) != State.OCCUPIED.value)
    chances = present.forecast.chances(mode)[present.forecast.index(horizon_s)]
    levels = np.digitize(
        chances.take(cells[is_new] // scene.grid.shape[2]), np.array(CHANCES, "f4")
    )
    ids[is_new] = np.where(levels, LIKELY + levels - 1, UNKNOWN)  # the forecast lost that mover
    return _painted(scene, cells, ids)


def _painted(scene: Scene, cells: I64, ids: U8) -> Scene:
    voxels = np.zeros(scene.grid.shape, np.uint8)
    voxels.ravel()[cells] = ids
    return replace(scene, classes=Classes(voxels, np.full_like(scene.floor, ROAD), NAMES, COLOURS))
