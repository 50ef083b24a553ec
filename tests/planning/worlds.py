"""Hand-built occupancies on Occ3D's grid. The road is z = 0, in layer 2."""

import math

import numpy as np

import voxtide as vt

GRID = vt.GridSpec.around_ego()
AHEAD = np.column_stack([np.linspace(0, 36, 73), np.zeros(73)])
EVERYWHERE = (-99, 99)


def stops_in(clear_m):
    """method: v * 0.5 s + v^2 / (2 * 5 m/s^2) = clear_m"""
    return -2.5 + math.sqrt(2.5**2 + 10 * clear_m)


class World:
    """A road under free air, into which boxes are put by the centres of voxels."""

    def __init__(self, grid=GRID, road=lambda x, y: 0 * x):
        self.grid = grid
        centres = grid.centres_m(np.indices(grid.shape).reshape(3, -1).T)
        self.x, self.y, self.z = centres.T.reshape(3, *grid.shape)
        self.road_m, half_m = road(self.x, self.y), grid.voxel_size_m / 2
        on_road = (self.z - half_m <= self.road_m) & (self.road_m < self.z + half_m)
        self.state = np.where(on_road, 2, self.z > self.road_m).astype(np.uint8)
        self.top_m = np.where(on_road, self.road_m, np.nan).astype(np.float32)
        self.flow_mps = None

    def within(self, x_m, y_m):
        return (self.x > x_m[0]) & (self.x < x_m[1]) & (self.y > y_m[0]) & (self.y < y_m[1])

    def solid(self, x_m, y_m, height_m, bottom_m=0.0, flow_mps=None):
        half_m, over_m = self.grid.voxel_size_m / 2, self.z - self.road_m
        where = self.within(x_m, y_m) & (over_m + half_m > bottom_m) & (over_m - half_m < height_m)
        self.state[where] = 2
        self.top_m[where] = np.minimum(self.road_m + height_m, self.z + half_m)[where]
        if flow_mps is not None:
            self.flow_mps = np.zeros((*self.grid.shape, 2), np.float32)
            self.flow_mps[where] = flow_mps
        return self

    def hide(self, x_m, y_m):
        self.state[self.within(x_m, y_m) & (self.state == 1)] = 0
        return self

    def dig(self, x_m, y_m, depth_m):
        lower, where = World(self.grid, lambda x, y: 0 * x - depth_m), self.within(x_m, y_m)
        self.state[where], self.top_m[where] = lower.state[where], lower.top_m[where]
        return self

    def occupancy(self, top=True):
        top_m = self.top_m if top else None
        return vt.Occupancy(self.grid, self.state, top_m=top_m, flow_mps=self.flow_mps)

    def limit(self, path=AHEAD, **settings):
        return vt.speed_limit(self.occupancy(), path, **settings)
