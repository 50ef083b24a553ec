import gc
import json
import re
import weakref

import numpy as np
import pytest

from tests.labels.held_out import SCHEME, labelled, quality_of, street, wall_points
from tests.view.report.test_document import NAME, show  # noqa: F401
from tests.view.test_browser import browser  # noqa: F401
from voxtide.core.occupancy import State
from voxtide.labels.quality import FrameQuality, Mean
from voxtide.view.quality import QualityReport
from voxtide.view.quality.faults import LEGEND, Faults
from voxtide.view.quality.report import SHOWN
from voxtide.view.top import draw_top


def frame(index, kind="sound", period_ns=10**9):
    state, points = street(), wall_points()
    if kind == "trail":
        state[14:18, 17:21, 2:6] = State.OCCUPIED
    if kind == "stray":
        points = np.vstack([points, np.tile((5.1, -2.1, 1), (20, 1))])
    return labelled(state, [] if kind == "empty" else points, time_ns=10**18 + index * period_ns)


def report_of(kinds, order=None, names=("drive", "", SCHEME.names), agreement=(0, 0)):
    report = QualityReport(*names)
    for index in order or range(len(kinds)):
        labels = frame(index, kinds[index])
        report.add(index, labels, quality_of(labels, agreement))
    return report


KINDS = ["sound", "stray", "sound", "empty", "trail", "sound", "sound", "sound"]


def test_the_worst_frames_come_first_and_say_why():
    trail, stray, sound, *_ = report_of(KINDS).summary()["worst_frames"]
    assert (trail["index"], stray["index"], sound["index"]) == (4, 1, 0)
    assert "left a trail" in trail["reasons"][0]
    assert stray["reasons"][0].startswith("1.37% of the voxels")  # one, beside the wall's 72
    assert sound["reasons"] == ["No measure stands out."]


def test_a_fault_that_every_frame_shares_is_still_named():
    assert "left a trail" in report_of(["trail"] * 2).summary()["worst_frames"][0]["reasons"][0]


def test_the_log_pools_voxels_and_not_frames():
    summary = report_of(["sound", "stray", "empty"]).summary()
    assert summary["measures"]["false_free_percent"] == pytest.approx(100 * 1 / (2 * 72 + 1))


def test_an_empty_frame_has_no_score_and_no_rank():
    summary = json.loads(json.dumps(report_of(KINDS).summary(), allow_nan=False))
    assert summary["frames"][3]["badness"] is summary["frames"][3]["depth_error_m"] is None
    assert 3 not in [each["index"] for each in summary["worst_frames"]]


def test_agreement_is_absent_without_masks():
    without, masked = report_of(["sound"]), report_of(["sound"], agreement=(0, 50))
    assert "agreement" not in (json.dumps(without.summary()) + without.html()).lower()
    assert masked.summary()["measures"]["image_agreement_percent"] == 0
    assert "Agreement with images" in masked.html()


def test_the_order_of_frames_changes_nothing():
    assert report_of(KINDS).html() == report_of(KINDS, [7, 2, 4, 0, 6, 1, 5, 3]).html()


@pytest.mark.parametrize("kinds", [[], ["empty"]])
def test_a_log_with_nothing_to_judge_says_so(kinds):
    assert "nothing to judge" in report_of(kinds).html()
    assert set(report_of(kinds).summary()["measures"].values()) == {None}


def test_only_the_shown_frames_are_kept():
    report, states = QualityReport("", "", ()), []
    for index in range(3 * SHOWN):
        labels = frame(index)
        states.append(weakref.ref(labels.occupancy.state))
        report.add(index, labels, quality_of(labels))
    del labels
    gc.collect()
    assert sum(state() is not None for state in states) == SHOWN


def test_of_two_bad_neighbours_only_the_worse_is_drawn():
    report = QualityReport("", "", ())
    for index, kind in enumerate(["stray", "trail", "sound", "stray"]):
        labels = frame(index, kind, period_ns=10**9 // 2)
        report.add(index, labels, quality_of(labels))
    assert re.findall(r"<h3>Frame (\d+)", report.html()) == ["1", "3"]
    assert [each["index"] for each in report.summary()["worst_frames"]] == [1, 0, 3, 2]


def test_a_long_log_has_a_short_curve_that_keeps_its_spike():
    report, labels = QualityReport("", "", ()), frame(0)
    quality = quality_of(labels)
    for index in range(3000):
        spike = {"depth_error_m": Mean(170.0, 100)} if index == 1234 else {}
        report.add(index, labels, FrameQuality(quality.means | spike, *[quality.trail_cells] * 2))
    curve = report.html().split("<svg")[1].split("<polyline")[1].split('"')[1].split()
    assert len(curve) <= 400
    assert len({point.split(",")[1] for point in curve}) == 2


@pytest.mark.parametrize(("kind", "entry", "left"), [("trail", 3, True), ("stray", 2, False)])
def test_a_fault_is_drawn_on_its_own_side_through_a_roof(kind, entry, left):
    labels = frame(0, kind)
    labels.occupancy.state[12:20, 8:24, 9] = State.OCCUPIED
    picture = np.asarray(draw_top(Faults.of(labels.occupancy, quality_of(labels)).scene(), 400))
    _, columns = np.nonzero((picture == LEGEND[entry][1]).all(axis=2))
    assert len(columns) >= 50
    assert ((columns < 200) == left).all()


def test_names_stay_text_and_every_picture_loads_offline(show):  # noqa: F811
    tab = show(report_of(KINDS, names=(NAME, NAME, [NAME] * 3)).html())
    assert tab.locator("script").count() == 0
    assert tab.inner_text("body").count(NAME) == 4  # title, credit, and two frames' classes
    assert tab.locator("svg.chart").count() == 4
    heights = tab.locator("figure img").evaluate_all("all => all.map(i => i.naturalHeight)")
    assert heights == [600] * SHOWN
