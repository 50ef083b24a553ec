from itertools import islice

from voxtide.learn.data.sampler import SequenceSampler
from voxtide.learn.data.windows import in_windows, window_counts


def picks(lengths, frames, count, start=0):
    sampler = SequenceSampler(window_counts(lengths, frames), 2, start=start)
    return list(islice(in_windows(sampler, lengths, frames), count))


def test_a_step_stays_in_one_clip_and_every_frame_has_its_turn():
    lengths, seen = [3, 4, 7], set()
    for stream in zip(*picks(lengths, 3, 90), strict=True):
        for index, pick in enumerate(stream):
            seen.add(pick[:2])
            goes_on = pick.frame > 0 and not pick.starts
            assert goes_on or index % 3 == 0
            if goes_on:
                assert index and stream[index - 1]._replace(frame=pick.frame, starts=False) == pick
                assert stream[index - 1].frame == pick.frame - 1
    assert len(seen) == sum(lengths)


def test_windows_of_one_frame_are_the_samplers_own_picks():
    assert picks([3, 5], 1, 20) == list(islice(SequenceSampler([3, 5], 2), 20))


def test_a_later_start_gives_the_same_picks_even_with_a_clip_that_is_too_short():
    assert picks([2, 7], 3, 12, start=4) == picks([2, 7], 3, 24)[12:]
    assert {pick.frame for batch in picks([2], 3, 6) for pick in batch} == {0, 1}
