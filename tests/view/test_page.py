import base64
import itertools
import json
import re
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.view.scenes import ODD_GRID, noise
from voxtide import GridSpec, Occupancy, State, VoxtideError
from voxtide.view import Page, thin
from voxtide.view.packing import coarsen


def records(html):
    return json.loads(re.search(r'application/json">(.*?)</script>', html)[1])["frames"]


def states(record):
    nx, ny, nz = record["shape"]
    codes = np.frombuffer(zlib.decompress(base64.b64decode(record["data"])), np.uint8)
    return np.minimum(codes[-nx * ny * nz :], 2).reshape(nz, nx, ny).transpose(1, 2, 0)


def test_frames_added_from_threads_in_any_order_decode_to_the_same_voxels():
    run = [noise(ODD_GRID, k, timestamp_ns=10**18 + k * 250_000_000) for k in range(9)]
    page = Page("odd", len(run))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda k: page.add(k, run[k]), np.random.default_rng(0).permutation(9)))
    for k, (record, occupancy) in enumerate(zip(records(page.html()), run, strict=True)):
        assert (states(record) == occupancy.state).all()
        assert (record["index"], record["time_s"]) == (k, k / 4)
        assert GridSpec(record["lower_m"], record["voxel_size_m"], record["shape"]) == ODD_GRID


@pytest.mark.parametrize("count", [0, 1, 2, 12, 13, 25, 3000])
def test_thinning_is_even_and_keeps_both_ends(count):
    kept = thin(count, 12)
    assert len(set(kept)) == min(count, 12)
    assert count == 0 or (kept[0], kept[-1]) == (0, count - 1)
    assert count < 2 or np.ptp(np.diff(kept)) <= 1


def test_a_light_page_of_a_long_noisy_run_stays_small_and_says_what_it_left_out():
    occupancy, page = noise(GridSpec.around_ego(), 0), Page("long", 3000, light=True)
    for index in range(3000):
        page.add(index, occupancy)
    html = page.html()
    indices = [record["index"] for record in records(html)]
    assert indices == list(filter(page.wants, range(3000))) and indices[-1] == 2999
    assert len(html) < 2e6
    assert f"Showing {len(indices)} of 3,000 frames" in html and "merged to 0.8 m" in html


@pytest.mark.parametrize("factor", [2, 3])
def test_a_merged_voxel_is_free_only_if_all_of_it_is(factor):
    state = np.random.default_rng(1).choice(3, ODD_GRID.shape, p=(0.03, 0.94, 0.03))
    merged = coarsen(Occupancy(ODD_GRID, state), factor).state
    for cell in itertools.product(*map(range, merged.shape)):
        block = state[tuple(slice(k * factor, (k + 1) * factor) for k in cell)]
        all_free = (block == State.FREE).sum() == factor**3
        assert merged[cell] == (State.OCCUPIED if State.OCCUPIED in block else int(all_free))


def test_an_interrupted_run_shows_the_frames_that_it_has():
    page = Page("cut short", 5)
    with pytest.raises(VoxtideError, match="no frames"):
        page.html()
    page.add(0, noise(ODD_GRID, 0))
    assert "Showing 1 of 5 frames" in page.html()
