"""Scenes by name."""

from collections.abc import Callable, Sequence

from voxtide.core.errors import VoxtideError
from voxtide.sim.options import require_seed
from voxtide.sim.scene import Scene
from voxtide.sim.world import cases
from voxtide.sim.world.demo import demo
from voxtide.sim.world.names import DEBRIS, SCENES
from voxtide.sim.world.paths import ticks
from voxtide.sim.world.site import Order, Site
from voxtide.sim.world.streets import street
from voxtide.sim.world.yielding import yielding

LONGEST_S = 3600.0
_BUILDERS: dict[str, Callable[[Order], Site]] = {
    "street": street,
    "pedestrian": cases.pedestrian,
    "low-block": cases.low_block,
    "debris": cases.lane_debris,
    "thin-poles": cases.thin_poles,
    "ramp": cases.ramp,
    "speed-bump": cases.speed_bump,
    "gantry": cases.gantry,
    "pothole": cases.pothole,
    "dust": cases.dust,
    "driving-off": cases.driving_off,
    "standing-ego": cases.standing_ego,
    "junction": cases.junction,
    "bus": cases.bus,
    "open-road": cases.open_road,
    "crowd": cases.crowd,
    "yielding": yielding,
    "demo": demo,
}


def make_scene(
    name: str = "street", seed: int = 0, duration_s: float = 4.0, *, debris: Sequence[str] = DEBRIS
) -> Scene:
    """Return a scene, the same for the same arguments. `debris` names the kinds that may occur."""
    return build_site(name, seed, duration_s, debris).scene(name)


def build_site(
    name: str, seed: int, duration_s: float, debris: Sequence[str], driven_m: float = 0.0
) -> Site:
    """Check a request for a scene, and lay it out."""
    if name not in SCENES:
        raise VoxtideError(f"There is no scene called {name!r}. Choose from {', '.join(SCENES)}.")
    if not set(debris) <= set(DEBRIS):
        raise VoxtideError(f"The debris is {debris!r}. Give a list from {', '.join(DEBRIS)}.")
    require_seed(seed)
    if not 0 <= duration_s <= LONGEST_S:
        raise VoxtideError(
            f"The scene would last {duration_s:g} s. Ask for 0 to {LONGEST_S:g} s, "
            "and use several seeds for more."
        )
    return _BUILDERS[name](Order(seed, ticks(duration_s), tuple(debris), driven_m))
