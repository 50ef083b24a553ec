import threading

import pytest

from voxtide.core.ahead import ahead


def test_items_before_an_error_arrive_in_order():
    def items():
        yield from (0, None, 2)
        raise KeyError("bad")

    arrived = []
    with pytest.raises(KeyError):
        for item in ahead(items(), 8):
            arrived.append(item)
    assert arrived == [0, None, 2]


def test_the_next_items_are_made_meanwhile_but_no_more_than_the_depth():
    made = [threading.Event() for _ in range(100)]
    stream = ahead((event.set() for event in made), 3)
    next(stream)
    assert made[3].wait(10)
    assert not made[4].wait(0.05)
