import io
import weakref

import numpy as np
import pytest
from PIL import Image, ImageSequence

from voxtide import VoxtideError
from voxtide.view import MAX_ANIMATION_FRAMES, animation

pytestmark = pytest.mark.parametrize("format", ["webp", "gif"])


def greys(levels):
    return (Image.new("RGB", (32, 24), (int(level),) * 3) for level in levels)


def play(content):
    """Return each frame's grey level and its duration in milliseconds."""
    frames = [f.convert("L") for f in ImageSequence.Iterator(Image.open(io.BytesIO(content)))]
    return [f.getpixel((5, 5)) for f in frames], [f.info.get("duration") for f in frames]


def test_frames_last_as_long_as_they_did_in_the_log(format):
    timestamps_ns = 1_317_000_000 * 10**9 + np.array([0, 100, 600, 650]) * 10**6
    levels, durations_ms = play(animation(greys([0, 80, 160, 240]), timestamps_ns, format))
    assert levels == pytest.approx([0, 80, 160, 240], abs=3)
    assert durations_ms == [100, 500, 50, 50]


@pytest.mark.parametrize("period_ms", [103.4, 33.3, 5])
def test_rounding_does_not_add_up(format, period_ms):
    timestamps_ns = [round(k * period_ms * 1e6) for k in range(41)]
    levels, durations_ms = play(animation(greys(range(0, 246, 6)), timestamps_ns, format))
    assert sum(durations_ms[:-1]) == pytest.approx(40 * period_ms, abs=20)
    assert min(durations_ms) >= 20 and levels[-1] == pytest.approx(240, abs=3)


def test_frames_without_times_play_at_ten_hertz(format):
    assert play(animation(greys([0, 99, 200]), [0, 0, 0], format))[1] == [100] * 3


def test_a_long_run_is_thinned_and_its_pictures_are_not_kept(format):
    alive, most = weakref.WeakValueDictionary(), []

    def pictures():
        for index in range(1000):
            alive[index] = image = Image.effect_noise((32, 24), 60).convert("RGB")
            most.append(len(alive))
            yield image

    _, durations_ms = play(animation(pictures(), range(0, 10**11, 10**8), format))
    assert len(durations_ms) == MAX_ANIMATION_FRAMES and sum(durations_ms[:-1]) == 99_900
    assert max(most) <= 3


def test_one_picture_is_a_still(format):
    assert play(animation(greys([77]), [5], format))[0] == pytest.approx([77], abs=3)


def test_missing_pictures_are_refused(format):
    with pytest.raises(VoxtideError, match="fewer pictures"):
        animation(greys([0, 99]), [0, 10**8, 2 * 10**8], format)
    with pytest.raises(VoxtideError, match="no frames"):
        animation([], [], format)
