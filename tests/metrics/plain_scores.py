"""Each official score written the slow, obvious way, and labels to try them on."""

import math

import numpy as np

from voxtide.core.benchmarks import OCC3D
from voxtide.core.occupancy import Occupancy

REAL_LABEL = "occ3d/gts/scene-1077/29796060110c4163b07f06eff4af0753/labels.npz"
SPOILS = ("shifted", "thickened", "relabelled", "holed", "speckled")


def occupancy_of(labels, free=17, grid=OCC3D.grid, **layers):
    state = np.where(labels == free, 1, 2).astype(np.uint8)
    return Occupancy(grid, state, semantics=np.where(labels == free, 0, labels), **layers)


def spoil(labels, how, free=17):
    rng = np.random.default_rng(5)
    chance = rng.random(labels.shape, np.float32)
    other = rng.integers(0, free, labels.shape, np.uint8)
    if how == "shifted":
        return np.roll(labels, (3, -2), (0, 1))
    if how == "thickened":
        for axis in range(3):
            labels = np.where(labels == free, np.roll(labels, 1, axis), labels)
        return labels
    if how == "relabelled":
        return np.where((labels != free) & (chance < 0.2), other, labels)
    if how == "holed":
        return np.where(chance < 0.3, free, labels)
    return np.where(chance < 0.005, other, labels)


def voxel_scores(prediction, truth, mask, free=17):
    keep = mask.astype(bool) & (truth <= free)
    prediction, truth = prediction[keep], truth[keep]

    def iou(a, b):
        return 100 * (a & b).sum() / (a | b).sum() if (a | b).any() else np.nan

    ious = [iou(prediction == c, truth == c) for c in range(free)]
    return {"iou": iou(prediction != free, truth != free), "miou": np.nanmean(ious)}


def directions():
    pitches = [-math.atan(1 / n) for n in range(1, 11)]
    while pitches[-1] < 0.21:
        pitches.append(pitches[-1] + (math.atan(1 / 9) - math.atan(1 / 10)))
    turns = [math.radians(a) for a in range(360)]
    cos, sin = math.cos, math.sin
    rays = [(cos(p) * cos(a), cos(p) * sin(a), sin(p)) for p in pitches for a in turns]
    return np.array(rays, np.float32)


def cast(solid, origin_m, grid=OCC3D.grid):
    """Return each ray's voxel (the last inside if it hits none) and its distance in metres."""
    origin_m = np.asarray(origin_m, float)
    start, ends = (
        ((p - grid.lower_m) / grid.voxel_size_m).astype(np.float32).astype(float)
        for p in (origin_m, origin_m + directions())
    )
    d = ends - start
    d /= np.sqrt((d * d).sum(1))[:, None]
    cell, step = np.tile(start.astype(int), (len(d), 1)), np.where(d < 0, -1, 1)
    with np.errstate(all="ignore"):
        crossing = np.where(d == 0, np.inf, (cell + (step > 0) - start) / d)
        gap = np.abs(1 / d)
    voxels, distances = np.zeros_like(cell), np.full(len(d), -1.0)
    entered, rays = np.zeros(len(d), bool), np.arange(len(d))
    for steps in range(10_000):
        here = cell[rays]
        inside = np.all((here >= 0) & (here < solid.shape), axis=1)
        tx, ty, tz = crossing[rays].T
        axis = np.where((tx < ty) & (tx < tz), 0, np.where(ty < tz, 1, 2))
        now = rays[inside]
        voxels[now], distances[now], entered[now] = here[inside], crossing[now, axis[inside]], True
        going = ~entered[rays] & (steps < 1000)
        going[inside] = ~solid[tuple(here[inside].T)]
        rays, axis = rays[going], axis[going]
        if not len(rays):
            break
        cell[rays, axis] += step[rays, axis]
        crossing[rays, axis] += gap[rays, axis]
    return tuple(voxels.T), distances * grid.voxel_size_m


def ray_scores(prediction, truth, origins_m, free=17, flows=None):
    sides = []
    for labels, flow in zip((prediction, truth), flows or (None, None), strict=True):
        casts = [cast(labels != free, origin) for origin in origins_m]
        flow = np.zeros((*labels.shape, 2)) if flow is None else flow
        read = [(labels[voxels], distances, flow[voxels]) for voxels, distances in casts]
        sides.append([np.concatenate(column) for column in zip(*read, strict=True)])
    keep = sides[1][0] != free
    (p, p_m, p_flow), (t, t_m, t_flow) = ([column[keep] for column in side] for side in sides)

    def ious(predicted, true):
        hits = np.array([(predicted & true & (abs(p_m - t_m) < m)).sum() for m in (1, 2, 4)])
        with np.errstate(invalid="ignore"):
            return 100 * hits / (predicted.sum() + true.sum() - hits)

    table = np.array([ious(p == c, t == c) for c in range(free)])
    scores = {f"ray_iou_{m}m": np.nanmean(table[:, i]) for i, m in enumerate((1, 2, 4))}
    scores["ray_iou"] = np.nanmean(table)
    scores["ray_iou_geometry"] = ious(p != free, t != free).mean()
    if flows:
        errors = np.linalg.norm(p_flow - t_flow, axis=1)
        good = (p == t) & (abs(p_m - t_m) < 2) & ~np.isnan(errors)
        chosen = [errors[good & (t == c)] for c in range(8)]
        scores["mave"] = np.mean([some.mean() for some in chosen if len(some)])
        scores["occ_score"] = 0.9 * scores["ray_iou"] + 10 * max(1 - scores["mave"], 0)
    return scores
