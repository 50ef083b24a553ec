import json
import shutil

import numpy as np
import pytest
from PIL import Image

import voxtide as vt


def draw(source, out, **options):
    with Image.open(vt.view_output(source, out, **options)) as image:
        return np.asarray(image)


def test_a_png_shows_the_last_frame_unless_told_otherwise(kitti_output, tmp_path):
    default = draw(kitti_output, tmp_path / "a.png")
    assert np.array_equal(default, draw(kitti_output, tmp_path / "a.png", frame=2))
    assert np.array_equal(default, draw(kitti_output / "frames/000002.npz", tmp_path / "b.PNG"))
    assert not np.array_equal(default, draw(kitti_output, tmp_path / "a.png", frame=-2))


def test_a_moved_log_costs_the_camera_panel_until_it_is_named(kitti, kitti_output, tmp_path):
    moved = shutil.copytree(kitti_output, tmp_path / "moved")
    meta = json.loads((moved / "meta.json").read_text())
    (moved / "meta.json").write_text(json.dumps(meta | {"log_path": str(tmp_path / "gone")}))
    whole = draw(kitti_output, tmp_path / "a.png", frame=0)
    assert not np.array_equal(whole, draw(moved, tmp_path / "a.png", frame=0))
    assert np.array_equal(whole, draw(moved, tmp_path / "a.png", frame=0, log=kitti))


def test_another_drives_pictures_are_never_drawn_under_a_result(kitti_output, data, tmp_path):
    other = data("kitti-raw/2011_09_26/2011_09_26_drive_0005_sync")
    with pytest.raises(vt.VoxtideError, match="no frame at timestamp_ns"):
        vt.view_output(kitti_output, tmp_path / "a.png", log=other)


@pytest.mark.parametrize("kind", ["webp", "gif"])
def test_an_animation_has_a_picture_for_each_frame(kitti_output, tmp_path, kind):
    with Image.open(vt.view_output(kitti_output, tmp_path / f"new/a.{kind}")) as image:
        assert (image.format, image.n_frames) == (kind.upper(), 3)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.jpg", {}, r"\.html, \.png"),
        ("a.png", {"frame": 3}, "from 0 to 2"),
        ("a.png", {"frame": -4}, "from 0 to 2"),
        ("a.png", {"frame": 0, "camera": "rear"}, "Choose one of: image_0"),
        ("a.html", {"camera": "image_02"}, "no camera panel"),
    ],
)
def test_a_wrong_request_names_the_choices_and_spares_the_file(
    kitti_output, tmp_path, name, options, cause
):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(vt.VoxtideError, match=cause):
        vt.view_output(kitti_output, tmp_path / name, **options)
    assert (tmp_path / name).read_text() == "earlier"
