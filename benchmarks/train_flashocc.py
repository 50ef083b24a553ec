"""Train FlashOcc M0 just as `voxtide train --preset cameras` trains voxtide's network.

python -m benchmarks.train_flashocc OUT [KEY=VALUE...]
"""

import sys

from benchmarks.flashocc import TrainableFlashOcc
from voxtide.learn.training.run import train
from voxtide.learn.training.settings import load_config, parse_overrides

if __name__ == "__main__":
    config = load_config("cameras", None, parse_overrides(sys.argv[2:]))
    train(config, sys.argv[1], network=TrainableFlashOcc(config.model), tell=print)
