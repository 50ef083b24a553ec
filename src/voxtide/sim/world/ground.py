"""The ground as one sheet: a grid of cells at a few levels, with walls where levels differ."""

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.sim.materials import MATERIALS
from voxtide.sim.scene import GROUND, Mesh
from voxtide.sim.world.chance import Rng, shade
from voxtide.sim.world.layout import SIDES, STRIP_M
from voxtide.sim.world.road import REACH_M, Road

_SURFACES = (
    ("driveable_surface", "asphalt", ((78, 78, 82), (98, 97, 96), (66, 68, 74))),
    ("driveable_surface", "marking", ((225, 225, 218),)),
    ("sidewalk", "paving", ((160, 156, 148), (150, 132, 120), (135, 136, 138))),
    ("sidewalk", "concrete", ((178, 176, 170),)),
    ("terrain", "grass", ((88, 124, 58), (112, 128, 66), (74, 108, 56))),
    ("other_flat", "concrete", ((140, 138, 132),)),
)
_ASPHALT, _MARKING, _PAVING, _KERB, _GRASS, _YARD = range(6)
_LINE_M, _KERBSTONE_M = 0.06, 0.2


def ground_mesh(road: Road, rng: Rng) -> Mesh:
    """Return the road, pavements and terrain."""
    rows_m, columns_m = _rows_m(road), _columns_m(road)
    middles = [(edges[1:] + edges[:-1]) / 2 for edges in (rows_m, columns_m)]
    s_m, d_m = np.meshgrid(*middles, indexing="ij")
    levels, steps_m = _levels(road, s_m, d_m)
    quads, surfaces = _quads(levels, _surfaces(road, s_m, d_m, rng.uniform(0, 7)), len(steps_m))
    keys, corners = np.unique(quads, return_inverse=True)
    nodes, level = np.divmod(keys, len(steps_m))
    row, column = np.divmod(nodes, len(columns_m))
    vertices = road.point(rows_m[row], columns_m[column], kerbs=False)
    vertices[:, 2] += steps_m[level]
    looks = [shade(rng, material, colours) for _, material, colours in _SURFACES]
    kinds = np.repeat(surfaces, 2)
    return Mesh(
        vertices=vertices.astype(np.float32),
        faces=corners.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype(np.int32),
        solids=np.full(len(kinds), GROUND, np.int32),
        classes=np.array([OCC3D_CLASSES.index(row[0]) for row in _SURFACES], np.uint8)[kinds],
        instances=np.zeros(len(kinds), np.int32),
        colours=np.array([look.colour for look in looks], np.uint8)[kinds],
        materials=np.array([MATERIALS.index(look.material) for look in looks], np.uint8)[kinds],
    )


def _rows_m(road: Road) -> F64:
    layout, (first_m, last_m) = road.layout, road.span_m
    rows = np.arange(first_m // 2 * 2, last_m + 2, 2.0)
    far = (rows < road.route_m[0] - 70) | (rows > road.route_m[1] + 70)
    parts = [rows[~far | (rows % 4 == 0)]]
    for junction in layout.junctions:
        kerbs_m = junction.half_m + np.array([0, _KERBSTONE_M, 3])
        parts += [junction.s_m - kerbs_m, junction.s_m + kerbs_m, np.array(junction.zebra_m)]
    parts += [hole.s_m + hole.length_m * np.linspace(-0.5, 0.5, 6) for hole in layout.potholes]
    parts += [bump.s_m // 0.5 * 0.5 + np.arange(-2.5, 3, 0.5) for bump in layout.bumps]
    rows = np.unique(np.concatenate(parts).round(3))
    return rows[(rows >= first_m - 2) & (rows <= last_m + 2)]


def _columns_m(road: Road) -> F64:
    layout, parts = road.layout, []
    lines_m = np.arange(layout.lanes + 1) * layout.lane_m
    for side in SIDES:
        edge_m, back_m = layout.edge_m(side), layout.back_m(side)
        carriageway = [np.arange(0, edge_m - 0.1, 0.5), lines_m - _LINE_M, lines_m + _LINE_M]
        kerb = edge_m + np.array([-0.1, 0, _KERBSTONE_M, STRIP_M])
        land = back_m + np.array([0, 2, 4, 6, 9, 12, 16, 20, 25, 31, 38, 48, 65, 90, 1.5 * REACH_M])
        parts.append(side * np.concatenate([*carriageway, kerb, land]))
    return np.unique(np.concatenate(parts).round(3))


def _levels(road: Road, s_m: F64, d_m: F64) -> tuple[I64, F64]:
    """Return each cell's level, and each level's height above the carriageway."""
    levels = road.raised(s_m, d_m).astype(np.int64)
    for level, hole in enumerate(road.layout.potholes, 2):
        rows = slice(*np.searchsorted(s_m[:, 0], [hole.s_m - 3, hole.s_m + 3]))
        along, across = (s_m[rows] - hole.s_m) / hole.length_m, (d_m[rows] - hole.d_m) / 1.2
        levels[rows][np.hypot(along, across) < 0.5] = level
    depths_m = [-hole.size_m for hole in road.layout.potholes]
    return levels, np.array([0.0, road.layout.kerb_m, *depths_m])


def _surfaces(road: Road, s_m: F64, d_m: F64, phase: float) -> I64:
    layout, past_m, mouth_m = road.layout, road.past_kerb_m(d_m), road.from_side_street_m(s_m, d_m)
    line = np.round(abs(d_m) / layout.lane_m)
    painted = (abs(abs(d_m) - line * layout.lane_m) < _LINE_M) & (mouth_m > 0)
    painted &= (line == layout.lanes) | ((line < layout.lanes) & (s_m % 12 < 4))
    for junction in layout.junctions:
        rows = slice(*np.searchsorted(s_m[:, 0], junction.zebra_m))
        painted[rows] = (d_m[rows] % 1 < 0.5) & (past_m[rows] < -0.1)
    paved = (past_m < STRIP_M + layout.walk_m) & ((past_m > STRIP_M) | (not layout.verge))
    yard = (np.sin(s_m / 13 + phase * np.sign(d_m)) > 0.75) & (past_m < 10 + layout.walk_m)
    cases = {
        _MARKING: painted,
        _ASPHALT: ~road.raised(s_m, d_m),
        _KERB: np.minimum(past_m, mouth_m) < _KERBSTONE_M,
        _PAVING: paved | (mouth_m < 3),
        _YARD: yard,
    }
    return np.select(list(cases.values()), list(cases), _GRASS)


def _quads(levels: I64, surfaces: I64, level_count: int) -> tuple[I64, I64]:
    """Return (Q, 4) corners, as `node * level_count + level`, and each quad's surface."""
    rows, columns = levels.shape
    nodes = np.arange((rows + 1) * (columns + 1)).reshape(rows + 1, -1) * level_count
    cells = np.stack([nodes[:-1, :-1], nodes[1:, :-1], nodes[1:, 1:], nodes[:-1, 1:]], axis=-1)
    cells += levels[..., None]
    quads, kinds = [cells.reshape(-1, 4)], [surfaces.ravel()]
    # A wall takes two corners from the cell on either side of it.
    for near, far, ours, theirs in (
        (np.s_[:-1], np.s_[1:], [2, 1], [0, 3]),
        (np.s_[:, :-1], np.s_[:, 1:], [3, 2], [1, 0]),
    ):
        step = levels[near] != levels[far]
        quads.append(np.hstack([cells[near][step][:, ours], cells[far][step][:, theirs]]))
        kinds.append(np.where((levels[near] + levels[far])[step] == 1, _KERB, _ASPHALT))
    return np.concatenate(quads), np.concatenate(kinds)
