"""LiDAR to mapper to limit to brakes, in the simulator, under four policies.

`python -m benchmarks.closed_loop 30` makes 30 runs in place of 300. The policies that it is
compared with get the first fifth of the seeds.
"""

import math
import sys
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np

import voxtide as vt
from voxtide.kernels.threads import thread_count
from voxtide.planning.costmap import Cell
from voxtide.sim.world import Drive

HAZARDS = ("pedestrian", "low-block", "debris")
DRIVABLE = ("ramp", "speed-bump", "gantry", "thin-poles", "open-road")
VEHICLE, CAUTION = vt.Vehicle(), vt.Caution()
SENSORS = vt.SimOptions(azimuth_steps=512, boxes=False)
PERIOD_S = vt.ClosedLoop.period_s
ACCELERATION_MPS2 = 2.0
NEAR_M = 1.0  # beside the vehicle, for the timid policy
LONGEST_S = 30.0


def ours(limit, path_xy):
    return limit.speed_mps


def unobserved_is_free(limit, path_xy):
    """The same costmap and the same limit, but with nowhere to hide."""
    costs = limit.costmap
    return vt.speed_limit(replace(costs, crossed=np.ones_like(costs.crossed)), path_xy).speed_mps


def timid(limit, path_xy):
    """Stop for every unobserved column near the path, but for the blind disc that it starts in."""
    travelled_m = limit.costmap.occupancy.world_from_grid[0, 3]
    return stop_for_unobserved(limit, path_xy, max(CAUTION.blind_m - travelled_m, VEHICLE.front_m))


def half_timid(limit, path_xy):
    """Brake for the same columns, but forgive each once it is within 6 m, and so never stop."""
    return stop_for_unobserved(limit, path_xy, CAUTION.blind_m)


def stop_for_unobserved(limit, path_xy, beyond_m):
    costs = limit.costmap
    columns = np.argwhere(costs.cells == Cell.UNOBSERVED)
    x, y, _ = costs.grid.centres_m(np.pad(columns, ((0, 0), (0, 1)))).T
    near = abs(y - np.interp(x, *path_xy.T)) < VEHICLE.width_m / 2 + NEAR_M
    first_m = x[near & (x > beyond_m)].min(initial=math.inf)
    clear_m = max(first_m - VEHICLE.front_m - costs.grid.voxel_size_m, 0.0)
    lost_mps = CAUTION.braking_mps2 * CAUTION.reaction_s
    speed_mps = math.sqrt(lost_mps**2 + 2 * CAUTION.braking_mps2 * clear_m) - lost_mps
    return min(speed_mps, unobserved_is_free(limit, path_xy))


POLICIES = {
    "voxtide": ours,
    "Unobserved is free": unobserved_is_free,
    "Timid": timid,
    "Half timid": half_timid,
}


class Run(NamedTuple):
    end: str
    """passed, stopped, timed out or collided."""
    mean_mps: float
    gap_m: float
    """From the front to the subject's centre, at the end."""
    too_low: bool
    """Whether the subject is debris under the step limit."""


def next_speed(speeds_mps, limit_mps):
    """Return the speed to order after those on their way, to stop within the limit's distance."""
    braking_mps2, last_mps = CAUTION.braking_mps2, speeds_mps[-1]
    room_m = CAUTION.stopping_m(limit_mps) - PERIOD_S * (sum(speeds_mps) - speeds_mps[0] / 2)
    lost_mps = braking_mps2 * PERIOD_S / 2
    most_mps = math.sqrt(lost_mps**2 + 2 * braking_mps2 * max(room_m, 0.0)) - lost_mps
    wanted_mps = min(most_mps, limit_mps, last_mps + ACCELERATION_MPS2 * PERIOD_S)
    return max(wanted_mps, last_mps - braking_mps2 * PERIOD_S)


def drive_steps(loop, policy, live):
    """Yield each frame's limit and the speed, driving on between them.

    What happens just after a sweep is seen a period later, and the rest of the reaction time
    passes before a limit reaches the pedals.
    """
    speeds_mps = deque([loop.drive.speed_mps] * round(CAUTION.reaction_s / PERIOD_S))
    while True:
        path_xy = loop.drive.path_ahead()
        limit = live.update(loop.frame, path_xy=path_xy, now_ns=loop.frame.timestamp_ns)
        yield limit, speeds_mps[0]
        speeds_mps.append(next_speed(speeds_mps, policy(limit, path_xy)))
        loop.step((speeds_mps.popleft() + speeds_mps[0]) / 2)


def run(scene, seed, policy=ours, watch=None):
    """Drive from rest (the open road, from the cap) until past the subject or stopped for good."""
    drive = Drive(scene, seed, speed_mps=CAUTION.cap_mps * (scene == "open-road"), length_m=120.0)
    loop = vt.ClosedLoop(drive, seed=seed, options=SENSORS)
    places_m = [place[0] for place in drive.scene.places_m.values()]
    subject_m = max(places_m, default=60.0)
    goal_m = subject_m + (25.0 if scene == "ramp" else 2.0)
    patience_s, moved_s, end = 12.0 if scene == "pedestrian" else 2.0, 0.0, None
    for limit, speed_mps in drive_steps(loop, policy, vt.LiveLimit()):
        if watch:
            watch(loop, limit, speed_mps)
        moved_s = drive.time_s if speed_mps > 0.2 else moved_s
        gap_m = subject_m - drive.travelled_m - VEHICLE.front_m
        if drive.collided:
            end = "collided"
        elif drive.travelled_m > goal_m:
            end = "passed"
        elif drive.time_s - moved_s > patience_s:
            end = "stopped"
        elif drive.time_s > LONGEST_S:
            end = "timed out"
        if end:
            too_low = scene == "debris" and debris_height_m(drive.scene) <= VEHICLE.step_m
            return Run(end, drive.travelled_m / max(moved_s, PERIOD_S), gap_m, too_low)


def debris_height_m(scene):
    faces = scene.static.faces[scene.static.instances == scene.subjects["debris"]]
    return scene.static.vertices[faces, 2].max() - scene.places_m["debris"][2]


def row(name, scene, runs):
    counted = [each for each in runs if not each.too_low]
    low = [each.end == "collided" for each in runs if each.too_low]
    ends = ("collided", "passed", "stopped", "timed out")
    return {
        "Policy": name,
        "Scene": scene,
        "Runs": len(runs),
        **{end.capitalize(): sum(each.end == end for each in counted) for end in ends},
        "Under the step limit (driven over)": f"{len(low)} ({sum(low)})",
        "Mean speed": f"{np.mean([each.mean_mps for each in runs]):.1f} m/s",
    }


def rows(count=300):
    seeds = dict.fromkeys(HAZARDS, max(count // 3, 1)) | dict.fromkeys(DRIVABLE, count // 100 + 1)
    with ProcessPoolExecutor(thread_count(None), get_context("spawn")) as pool:
        for name, policy in POLICIES.items():
            hazards = []
            for scene, most in seeds.items():
                n = most if policy is ours else math.ceil(most / 5)
                runs = list(pool.map(run, [scene] * n, range(n), [policy] * n))
                hazards += runs
                yield row(name, scene, runs)
                if scene == HAZARDS[-1]:
                    yield row(name, "The three together", hazards)


if __name__ == "__main__":
    for each in rows(*map(int, sys.argv[1:])):
        print(*(f"{name}: {value}" for name, value in each.items()), sep=" | ", flush=True)
