from collections import Counter
from itertools import islice, pairwise

from voxtide.learn.data.sampler import SequenceSampler

LENGTHS = [5, 3, 8, 4]


def taken(count, batch=2, **options):
    return list(islice(SequenceSampler(LENGTHS, batch, **options), count))


def test_a_stream_walks_a_clip_to_its_end_with_one_augmentation():
    for stream in zip(*taken(100), strict=True):
        assert stream[0].starts
        for before, now in pairwise(stream):
            if before.frame == LENGTHS[before.clip] - 1:
                assert (now.starts, now.frame) == (True, 0)
            else:
                assert now == before._replace(frame=before.frame + 1, starts=False)


def test_streams_start_anew_at_different_frames_even_if_all_clips_are_as_long():
    batches = islice(SequenceSampler([20] * 8, 4), 1, 21)
    assert max(sum(pick.starts for pick in batch) for batch in batches) in (1, 2)


def test_clips_and_symmetries_are_all_used():
    starts = [pick for batch in taken(500) for pick in batch if pick.starts]
    passes = Counter(pick.clip for pick in starts).values()
    assert len(passes) == 4 and max(passes) - min(passes) <= 4
    assert len({pick.symmetry for pick in starts}) == 8
    assert {pick.symmetry for batch in taken(50, augment=False) for pick in batch} == {(0, False)}


def test_a_later_start_gives_the_rest_of_the_same_batches():
    assert taken(20, start=37) == taken(57)[37:]
    assert taken(20, seed=1) != taken(20)


def test_processes_share_out_the_streams_of_one_large_batch():
    halves = (taken(30, rank=rank, processes=2) for rank in (0, 1))
    assert [a + b for a, b in zip(*halves, strict=True)] == taken(30, batch=4)
