"""A result with every part filled in."""

from dataclasses import replace

import numpy as np

from tests.view.scenes import street
from voxtide.core.benchmarks import own_benchmark
from voxtide.core.scoring import Sample
from voxtide.metrics.safety import Safety
from voxtide.view.report.words import OFFICIAL


def sample(name="frame-7", shift_m=1):
    truth = street(boxes=[(4, 8, -1, 1, 1.5), (12, 14, 4, 6, 0.4)], hidden=[(8, 14, -1, 1, 1.5)])
    guess = street(boxes=[(4 + shift_m, 8 + shift_m, -1, 1, 1.5)])
    noise = np.random.default_rng(0).uniform(0, 0.5, truth.state.shape)
    guess = replace(guess, probability=(noise + 0.5 * (guess.state == 2)).astype(np.float32))
    return Sample(guess, truth, speed_mps=10.0, scene=name, name=name)


def safety(frame):
    tally = Safety(own_benchmark())
    tally.add(frame)
    return tally.result()


def full_result(name="construction_vehicle"):
    scores = dict(zip(OFFICIAL, [61.2, 34.5, 33.1, 27.0, 33.9, 38.4, 0.4567, None], strict=True))
    keys = "iou", "ray_iou", "ray_iou_1m", "ray_iou_2m", "ray_iou_4m", "ave"
    return scores | {
        "precision": 90.0,
        "recall": 65.0,
        "ray_iou_geometry": 70.0,
        "per_class": {name: dict.fromkeys(keys, 44.25), "trailer": dict.fromkeys(keys)},
        "benchmark": {"title": "Occ3D-nuScenes", "mask": "camera", "official": True, "rule": name},
        "prediction": name,
        "truth": "gts/",
        "split": None,
        "poses": None,
        "frames": 6019,
        "scenes": 150,
        "safety": safety(sample()),
        "notes": [f"A note on {name}."],
        "not_measured": {"occ_score": "There is no flow.", "safety.flicker": "There are no poses."},
        "worst_frames": [{"iou": 31.0, "miou": None}],
        "intervals": {"miou": [33.9, 35.2], "safety.free_where_unobserved": [10.25, 100.0]},
        "comparison": {
            "prediction": name,
            "safety": safety(sample(shift_m=3)),
            "scores": {"miou": 33.0, "iou": 61.3, "safety.unobserved_where_observed": 50.0},
            "difference": {"miou": 1.5, "iou": -0.1, "safety.unobserved_where_observed": -50.0},
            "intervals": {
                "miou": [1.1, 1.9],
                "iou": [-0.4, 0.2],
                "safety.unobserved_where_observed": [-60.0, -40.0],
            },
        },
        "requirements": [
            {"text": "miou>=30", "score": "miou", "value": 34.5, "passed": True},
            {"text": "occ_score>=1", "score": "occ_score", "value": None, "passed": False},
        ],
    }
