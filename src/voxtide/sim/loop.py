"""A drive whose speed is chosen step by step, from what its sensors give."""

from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.sim.options import SimOptions, require_seed
from voxtide.sim.sensors.noise import Odometer
from voxtide.sim.sensors.rig import PERIOD_S, Rig
from voxtide.sim.truth import Truth
from voxtide.sim.world import Drive


class ClosedLoop:
    """Sensors on a `Drive`. A sweep ends at its frame's timestamp, since what follows is open."""

    period_s = PERIOD_S

    def __init__(
        self, scene: str | Drive = "street", *, seed: int = 0, options: SimOptions | None = None
    ) -> None:
        require_seed(seed)
        self.options = options or SimOptions()
        self.drive = Drive(scene, seed) if isinstance(scene, str) else scene
        """The scene so far, the path ahead, and whether the ego has hit anything."""
        self._rig = Rig(self.options, seed, causal=True)
        self._odometer = Odometer(self.options, seed)
        self.frame = self._sense()
        """The latest frame."""

    def step(self, speed_mps: float) -> Frame:
        """Drive along the route for `period_s`, and return what is sensed then."""
        self.drive.advance(PERIOD_S, speed_mps)
        self.frame = self._sense()
        return self.frame

    def truth(self, grid: GridSpec | None = None) -> Occupancy:
        """Return the world now, on a grid at the true ego pose. The default grid is Occ3D's."""
        scene, time_s = self.drive.scene, self.drive.time_s
        return Truth(scene).at(time_s, grid or GridSpec.around_ego(), scene.ego.at(time_s))

    def _sense(self) -> Frame:
        scene, time_s = self.drive.scene, self.drive.time_s
        return self._rig.frame(scene, time_s, self._odometer.report(scene.ego.at(time_s)))
