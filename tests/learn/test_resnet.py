import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import voxtide as vt
from voxtide.core.errors import VoxtideError
from voxtide.learn.resnet import ResNet, download

VANS = {407, 654, 656, 675, 734, 757}  # ImageNet: ambulance, minibus, minivan, and three more


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
@torch.no_grad()
def test_pretrained_weights_recognise_a_real_van(data, name):
    log = vt.open_log(data("kitti-raw/2011_09_26/2011_09_26_drive_0005_sync"))
    try:
        path = download(name)
    except VoxtideError as error:
        pytest.skip(str(error))
    network, weights = ResNet(name).eval(), load_file(path)
    network.load_pretrained()
    van = log[0].cameras[0].image()[140:300, 275:475]
    features = network(torch.tensor(np.array([van])))[-1].mean((2, 3))
    assert int((features @ weights["fc.weight"].T + weights["fc.bias"]).argmax()) in VANS


def test_a_file_that_holds_no_such_resnet_is_named(tmp_path):
    save_file({"conv1.weight": torch.zeros(3)}, tmp_path / "other")
    (tmp_path / "text").write_text("no weights")
    for name in "other", "text", "absent":
        with pytest.raises(VoxtideError, match=f"{name} cannot be loaded as a resnet18"):
            ResNet("resnet18", 1).load_pretrained(tmp_path / name)
