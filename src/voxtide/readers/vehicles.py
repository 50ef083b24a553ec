"""The cars that recorded the driving data sets, as boxes in the ego frame (at the rear axle).

Each includes the mirrors and the roof rack, and stops above the road.
"""

from voxtide.core.frame import Body

RENAULT_ZOE = Body((-0.8, -1.0, 0.2), (3.5, 1.0, 2.1))


def ford_fusion(ground_z_m: float) -> Body:
    """Return the body of Lyft's and Argo's car, given the road's height in the ego frame."""
    return Body((-1.15, -1.1, ground_z_m + 0.2), (3.9, 1.1, ground_z_m + 2.2))
