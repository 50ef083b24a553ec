"""From the trunk's features to voxels.

A head's `forward` takes the (B, C, X, Y) features, the batch's inputs and the pictures' features,
if there are any, and gives `Outputs`.
"""

from torch import nn

from voxtide.learn.heads.channels import ChannelHead
from voxtide.runtime.config import ModelConfig


def make_head(config: ModelConfig) -> nn.Module:
    """Return the head that `config` names."""
    return ChannelHead(config)
