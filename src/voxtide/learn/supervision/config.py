"""What a network learns from."""

from dataclasses import dataclass
from typing import Literal

from voxtide.learn.data.config import Amount

KINDS = ("voxels", "rays", "depth", "masks", "images")


@dataclass(frozen=True, kw_only=True)
class SupervisionConfig:
    """The weight of each kind of target."""

    voxels: Amount = 1.0
    """Labels: classes, flow and futures."""
    rays: Amount = 0.0
    """LiDAR rays, of a frame and of the others in its step."""
    depth: Amount = 0.0
    """Depth images, or else the returns as the cameras would see them."""
    masks: Amount = 0.0
    """The classes that the log gives its pixels and its returns."""
    images: Amount = 0.0
    """Pictures alone, warped between cameras and between the frames of a step."""
    renderer: Literal["volume", "splatting"] = "volume"
    """Of what cameras see. LiDAR rays always go through the volume."""

    @property
    def renders(self) -> bool:
        """Whether there is any target but voxels."""
        return bool(self.rays or self.depth or self.masks or self.images)

    def arrays(self, has_pictures: bool) -> tuple[str, ...]:
        """Return the names of the cached arrays that the targets but voxels need."""
        views = self.depth or self.images or (self.masks and has_pictures)
        needs = {
            ("rays_xyz_m", "sweep", "live_map"): self.rays,
            ("ray_classes",): self.rays and self.masks,
            ("image_from_cell",): views,
            ("depth_m",): self.depth,
            ("pixel_classes",): self.masks and has_pictures,
            ("images",): self.images,
        }
        return tuple(name for names, is_needed in needs.items() if is_needed for name in names)
