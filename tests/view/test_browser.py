"""The page in headless Chromium, with no GPU."""

import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tests.view.scenes import ODD_GRID, centroid, kind, noise, obstacle_mask, odd, street
from tests.view.solid import NAMES, shares, solid_street
from voxtide import State
from voxtide.view import Page
from voxtide.view.perspective import choose_viewpoint, look_from
from voxtide.view.scene import make_scene

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
    "--disable-gpu",
]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Open a page of occupancies. Any console message, error or request fails the test."""
    tab, faults = browser.new_page(viewport={"width": 1000, "height": 640}), []
    path = tmp_path / "page.html"
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("pageerror", faults.append)
    tab.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_page(*run, title="run", credit="", class_names=()):
        page = Page(title, len(run), credit=credit, class_names=class_names)
        for index, occupancy in enumerate(run):
            page.add(index, replace(occupancy, timestamp_ns=index * 200_000_000))
        path.write_text(page.html(), "ascii")
        tab.goto(path.as_uri())
        return tab

    yield open_page
    tab.close()
    assert faults == []


def canvas(tab):
    shot = tab.wait_for_selector("canvas[aria-busy=false]").screenshot()
    return Image.open(io.BytesIO(shot)).convert("RGB")


def test_the_pages_own_decoder_gives_back_the_same_voxels(show):
    occupancy = noise(ODD_GRID, 3)
    codes = show(occupancy).evaluate("async () => [...(await unpack(run.frames[0])).voxels]")
    assert (np.minimum(codes, 2).reshape(5, 7, 11).transpose(1, 2, 0) == occupancy.state).all()


def test_the_page_opens_with_a_voxel_where_the_picture_has_it(show):
    occupancy = odd((5, 2, 3))
    image = canvas(show(occupancy))
    pinhole = look_from(choose_viewpoint(make_scene(occupancy)), image.size)
    expected = pinhole.project(ODD_GRID.centres_m([(5, 2, 3)]))[0]
    assert centroid(obstacle_mask(image)) == pytest.approx(expected, abs=3)


def test_from_above_x_is_up_and_y_is_left(show):
    tab = show(odd((5, 2, 1), unobserved=[(1, 9)]))
    tab.click("#view-top")
    image = np.asarray(canvas(tab))
    cell_px = image.shape[0] / 11 / 1.03
    for (x, y), expected in {(5, 2): "obstacle", (1, 9): "unobserved", (5, 8): "free"}.items():
        row, column = (np.divide(image.shape[:2], 2) + np.multiply((3 - x, 5 - y), cell_px)).astype(
            int
        )
        assert {kind(p) for p in image[row, column - 4 : column + 4]} - {"other"} == {expected}


def test_the_slider_and_the_play_button_move_through_time(show):
    tab = show(*(odd((3, y, 1)) for y in (1, 5, 9)))
    columns = []
    for position in "012":
        tab.fill("#time", position)
        columns.append(centroid(obstacle_mask(canvas(tab)))[0])
    assert columns[0] > columns[1] + 50 > columns[2] + 100
    assert tab.inner_text("#clock") == "Frame 2 / 2 · 0.4 s"
    tab.click("#play")
    tab.wait_for_selector("#clock:has-text('Frame 1')")
    assert tab.inner_text("#play") == "Pause"


def test_the_mouse_orbits_zooms_and_pans(show):
    tab = show(odd((3, 9, 0)))
    before = obstacle_mask(canvas(tab))
    tab.mouse.move(400, 300)
    tab.mouse.wheel(0, 400)
    tab.wait_for_selector("canvas[aria-busy=true]")
    zoomed = obstacle_mask(canvas(tab))
    assert 0 < zoomed.sum() < 0.6 * before.sum()

    def drag(button, dx):
        tab.mouse.move(100, 300)
        tab.mouse.down(button=button)
        tab.mouse.move(100 + dx, 300)
        tab.mouse.up(button=button)
        return centroid(obstacle_mask(canvas(tab)))[0]

    assert drag("left", 524) - before.shape[1] / 2 > 40  # half a turn puts left on the right
    assert drag("right", 100) - drag("right", -80) == pytest.approx(80, abs=10)


def test_layers_toggle_and_the_cut_opens_under_a_ceiling(show):
    room = street(boxes=[(2, 6, 2, 6, 0.8)], hidden=[(-8, -2, -8, -2, 9)], tops=False)
    room.state[:, :, 9], room.state[:, :, 10:] = State.OCCUPIED, State.UNOBSERVED
    tab = show(room)
    opened = canvas(tab)
    assert 0.002 < obstacle_mask(opened).mean() < 0.05
    for layer in ("floor", "road", "free", "unobserved"):
        tab.click(f"#{layer}")
        assert canvas(tab) != opened, layer
        tab.click(f"#{layer}")
    tab.fill("#cut", "5")
    assert obstacle_mask(canvas(tab)).mean() > 0.3
    tab.uncheck("#obstacles")
    assert not obstacle_mask(canvas(tab)).any()


def test_a_title_and_a_credit_stay_text(show):
    text = "</title></script><img src=x onerror=alert(1)> $data & Köln 街"
    tab = show(odd(), title=text, credit=text)
    assert tab.title() == tab.inner_text("h1") == tab.inner_text("#credit") == text
    assert tab.locator("img").count() == 0
    policy = tab.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_the_page_colours_by_class_and_its_class_names_stay_text(show):
    name = "</script><img src=x><!--"
    tab = show(solid_street(), class_names=(name, *NAMES[1:]))
    labels = tab.locator("#legend li").all_text_contents()
    assert labels[-5:] == [name, "car", "driveable surface", "sidewalk", "manmade"]
    assert not tab.is_visible("#ramp")
    tab.click("#view-top")
    seen = shares(canvas(tab))
    assert seen["car"] / seen["sidewalk"] == pytest.approx(10 / 160, rel=0.3)
