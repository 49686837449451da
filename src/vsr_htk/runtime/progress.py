"""Progress reporting."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """Progress reporter that discards all updates. Subclasses display them."""

    @contextmanager
    def track_task(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Start a task of `total` items, and yield a callback for each count of completed items."""
        yield lambda completed_count: None

    def report_message(self, message: str) -> None:
        """Report a one-line status message."""
