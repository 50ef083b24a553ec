import time

import numpy as np
import pytest

from voxtide.kernels.threads import in_parallel, share


@pytest.mark.parametrize("failing", [0, 2])
def test_an_error_is_raised_only_after_every_task_has_ended(failing):
    ended = set()

    def task(thread):
        if thread == failing:
            raise KeyError(thread)
        time.sleep(0.02)
        ended.add(thread)

    with pytest.raises(KeyError):
        in_parallel(4, task)
    assert ended == {0, 1, 2, 3} - {failing}


@pytest.mark.parametrize("work", [[], [0, 0], [5], [1, 900, 1], [1] * 100])
@pytest.mark.parametrize("threads", [1, 2, 7])
def test_shares_hold_each_item_once(work, threads):
    parts = share(np.array(work, int), threads)
    assert len(parts) == threads
    assert [item for part in parts for item in range(*part)] == list(range(len(work)))
