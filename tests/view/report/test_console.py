import io

import pytest
from rich.console import Console

from tests.view.report.results import full_result
from voxtide.metrics.voxel_iou import MASKS
from voxtide.view.report import terminal


def lines(result):
    file = io.StringIO()
    Console(file=file, width=80, color_system=None).print(terminal(result))
    return [" ".join(line.split()) for line in file.getvalue().splitlines()]


@pytest.mark.parametrize(
    "line",
    [
        "Occ3D-nuScenes: 6,019 frames in 150 scenes",
        "Mask camera: only voxels that the cameras see",
        "mIoU 34.50 33.90 to 35.20",
        "mAVE (m/s) 0.457 -",
        "construction_vehicle 44.25 44.25 44.25 44.25 44.25 44.250",
        "RayIoU without classes 70.00",
        "trailer - - - - - -",
        "Low recall 0.00 - 0.00",
        "mIoU 34.50 33.00 +1.50 * +1.10 to +1.90",
        "IoU 61.20 61.30 -0.10 -0.40 to +0.20",
        "Unobserved where observed 0.00 50.00 -50.00 * -60.00 to -40.00",
        "- Flicker: There are no poses.",
        "miou>=30 34.50 passed",
        "occ_score>=1 not measured FAILED",
    ],
)
def test_each_fact_is_on_one_line_of_80_columns(line):
    assert line in lines(full_result())


def test_a_name_is_neither_markup_nor_a_command_to_the_terminal():
    assert r"Prediction [/red]:car:\x1b[2J" in lines(full_result("[/red]:car:\x1b[2J"))


def test_a_comparison_with_no_interval_says_that_it_may_be_chance():
    result = full_result()
    result["comparison"]["intervals"] = {"miou": None}
    assert "There are too few scenes to tell these differences from chance." in lines(result)


@pytest.mark.parametrize("mask", MASKS)
def test_every_mask_is_explained(mask):
    result = full_result()
    result["benchmark"]["mask"] = mask
    assert any(line.startswith(f"Mask {mask}: ") for line in lines(result))
