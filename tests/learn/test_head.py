import torch

from voxtide.learn import OccupancyHead


def test_channels_are_class_major_in_either_memory_layout():
    head = OccupancyHead(4, num_classes=3, num_z=5)
    torch.nn.init.zeros_(head.layers[-1].weight)
    head.layers[-1].bias.data = torch.arange(15.0)
    for layout in torch.contiguous_format, torch.channels_last:
        logits = head(torch.ones(2, 4, 6, 7).to(memory_format=layout))
        assert logits.shape == (2, 3, 5, 6, 7)
        assert logits[1, 2, :, 5, 6].tolist() == [10, 11, 12, 13, 14]
        assert logits[0, :, 1, 0, 0].tolist() == [1, 6, 11]
