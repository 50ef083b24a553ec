from dataclasses import replace

import torch

from voxtide.learn.heads.channels import for_classes
from voxtide.learn.network import OccupancyNetwork
from voxtide.runtime.config import BASIC_CLASSES, ModelConfig

OLD = ModelConfig(half_width_m=1.6, widths=(4, 8), class_names=BASIC_CLASSES)


def test_each_new_class_starts_as_its_kin_and_the_other_outputs_stay():
    names = "truck", "static", "sidewalk"
    old, new = OccupancyNetwork(OLD), OccupancyNetwork(replace(OLD, class_names=names))
    new.load_state_dict(for_classes(old.state_dict(), OLD, names))
    bev, inputs = torch.randn(1, 4, 8, 8), {"sweep": torch.randint(3, (1, 8, 8, 16))}
    was, now = (network.head(bev, inputs, None) for network in (old, new))
    kin = [0, *(1 + BASIC_CLASSES.index(name) for name in ("car", "manmade", "ground"))]
    torch.testing.assert_close(now[:4], (was.logits[:, kin], *was[1:4]))


def test_another_head_starts_anew():
    config = replace(OLD, head="conv3d")
    kept = for_classes(OccupancyNetwork(config).state_dict(), config, ["static"])
    assert kept
    assert not any(name.startswith("head.") for name in kept)
