"""Small networks whose every part matters to the result."""

import torch

from voxtide.learn.network import OccupancyNetwork
from voxtide.runtime.config import BASIC_CLASSES, ModelConfig

SMALL = {"half_width_m": 6.0, "height_m": 3.2, "widths": (8, 8), "class_names": BASIC_CLASSES}


def lively(seed=0, **options):
    """Return a network with uneven batch-norm statistics and a loud head."""
    torch.manual_seed(seed)
    network = OccupancyNetwork(ModelConfig(**SMALL | options)).eval().requires_grad_(False)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.running_mean.normal_(0, 0.2)
            module.running_var.uniform_(0.5, 1.5)
            module.bias.normal_(0.1, 0.2)
    network.head.layers.layers[-1].weight *= 10
    return network
