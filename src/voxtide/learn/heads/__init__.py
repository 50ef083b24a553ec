"""From the trunk's features to voxels.

A head's `forward` takes the (B, C, X, Y) features, the batch's inputs and the pictures' features,
if there are any, and gives `Outputs`.
"""

from torch import nn

from voxtide.learn.heads.channels import ChannelHead
from voxtide.learn.heads.coarse_to_fine import CoarseToFineHead
from voxtide.learn.heads.conv3d import Conv3dHead
from voxtide.runtime.config import ModelConfig

_HEADS = {"channels": ChannelHead, "conv3d": Conv3dHead, "coarse_to_fine": CoarseToFineHead}


def make_head(config: ModelConfig) -> nn.Module:
    """Return the head that `config` names."""
    return _HEADS[config.head](config)
