import numpy as np
import pytest

from voxtide import Frame, Log


class Counting(Log):
    name, format, ground_z_m = "five", "made", -1.0

    def __init__(self):
        self.reads = []

    def __len__(self):
        return 5

    def _read(self, index):
        self.reads.append(index)
        return Frame(index, np.eye(4), ())


def test_log_indexes_like_a_list():
    log = Counting()
    assert [frame.timestamp_ns for frame in log] == [0, 1, 2, 3, 4]
    assert log[-1].timestamp_ns == 4
    with pytest.raises(IndexError, match="5 frames"):
        log[5]


def test_slice_is_a_log_that_reads_only_what_is_asked_for():
    log = Counting()
    part = log[1::2]
    assert (len(part), part.ground_z_m, part[1].timestamp_ns, log.reads) == (2, -1.0, 3, [3])
