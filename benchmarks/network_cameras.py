"""Networks with cameras, LiDAR or both, on simulated streets of seeds never trained on.

    python -m benchmarks.network_cameras --prepare FOLDER [--half-width M] [--image-size H W]
    python -m benchmarks.network_cameras CAMERAS FUSED LIDAR [FLASHOCC] [--data FOLDER]

Every model is scored on the same voxels, never those inside a solid: first on those that a camera
sees, as in Occ3D, and then on all. A vehicle or a pedestrian within 20 m is found if one of its own
voxels is occupied at least 0.4 m above the true ground, and named if with the right class too.
They count even when hidden, except in the columns "in view". A model that fills the grid finds
them all, so read these beside its precision.
"""

from dataclasses import replace

from benchmarks.network.estimators import Classical, Network
from benchmarks.network.judging import as_given, averages, judged, main
from benchmarks.table import figure, guarded
from voxtide.metrics import VoxelIoU

FULL = {"filmed": 48, "training": 96, "level": 96}
SMALL = {"filmed": 2, "training": 8, "level": 8}


def in_view(prediction, truth):
    return prediction, replace(truth, ignored=~truth.mask_camera)


VIEWS = {"in view": in_view, "all": as_given}


def _row(name, verdict):
    row = {"Estimator": name}
    for view in VIEWS:
        row[f"IoU, {view}"] = figure(verdict.score(view, "iou"))
        row[f"mIoU, {view}"] = figure(verdict.score(view, "miou"))
    row["Precision, in view"] = figure(verdict.score("in view", "precision"))
    for kind in ("vehicles", "pedestrians"):
        row[f"{kind.capitalize()} found"] = verdict.found(kind)
        row[f"{kind.capitalize()} named"] = verdict.found(kind, named=True)
        row[f"{kind.capitalize()} in view found"] = verdict.found(f"{kind} in view")
    return row


def estimator_rows(estimator, clips):
    yield _row(estimator.name, *judged([estimator], clips, "filmed", VIEWS, VoxelIoU))


def rows(models, clips_for, small):
    configs = []

    def model_rows(model):
        network = Network(model)
        config = network.config
        if configs and not config.cameras:  # any pictures will do
            config = replace(config, image_size=configs[0].image_size)
        configs.append(config)
        yield from estimator_rows(network, clips_for(config))

    def yardstick_rows(config):
        clips = clips_for(config)
        yield from (_row(*each) for each in averages(clips, "filmed", VIEWS, config.class_names))
        yield from estimator_rows(Classical("live_map"), clips)

    for model in models:
        yield from guarded(model, model_rows(model))
    if configs:
        yield from guarded("average scene", yardstick_rows(configs[0]))


if __name__ == "__main__":
    main(__doc__, rows, FULL, SMALL)
