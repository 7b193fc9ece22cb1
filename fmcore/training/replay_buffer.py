"""Recent items, for reuse while new ones are expensive."""

from collections import deque
from collections.abc import Callable
from typing import SupportsInt


class ReplayBuffer[T]:
    """`draw_index(n)` returns a random integer below n."""

    def __init__(self, capacity: float, draw_index: Callable[[int], SupportsInt]) -> None:
        self._capacity, self._draw_index = capacity, draw_index
        self._items: deque[T] = deque()

    def __len__(self) -> int:
        return len(self._items)

    def append(self, item: T, item_size: int = 1) -> None:
        """Add `item`. The oldest is evicted if this many of `item_size` exceed the capacity."""
        self._items.append(item)
        if len(self._items) > max(self._capacity / item_size, 1):
            self._items.popleft()

    def sample(self) -> T:
        return self._items[int(self._draw_index(len(self._items)))]
