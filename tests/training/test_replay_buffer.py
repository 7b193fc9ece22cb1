from itertools import count

import pytest

from fmcore.training.replay_buffer import ReplayBuffer


@pytest.mark.parametrize(
    ("capacity", "item_size", "expected"),
    [(4, 1, "abcd"), (3, 1, "bcd"), (10, 4, "cd"), (10, 50, "d")],
)
def test_full_buffer_evicts_oldest_item(capacity, item_size, expected):
    indices = count()
    buffer = ReplayBuffer(capacity, lambda size: next(indices) % size)
    for item in "abcd":
        buffer.append(item, item_size)
    assert [buffer.sample() for _ in range(len(buffer))] == list(expected)
