"""Evenly spaced sampling from sequences and streams."""

from collections.abc import Sequence


def sample_evenly[Item](items: Sequence[Item], max_count: int) -> list[Item]:
    """Return at most `max_count` evenly spaced `items`, in order."""
    count = min(len(items), max_count)
    return [items[index * len(items) // count] for index in range(count)]


class StreamSampler[Item]:
    """An even sample of a stream of unknown length. It stores at most 2 * `count` items."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._items: list[Item] = []
        self._input_count, self._stride = 0, 1

    def add(self, item: Item) -> None:
        if self._input_count % self._stride == 0:
            self._items.append(item)
        if len(self._items) == 2 * self._count:
            self._items, self._stride = self._items[::2], 2 * self._stride
        self._input_count += 1

    def get_items(self) -> list[Item]:
        return sample_evenly(self._items, self._count)
