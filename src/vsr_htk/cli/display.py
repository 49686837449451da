"""Terminal output: progress bars on standard error, results on standard output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from vsr_htk.runtime.progress import Progress

# Markup is disabled so that brackets in ids, words and paths are printed literally.
stdout_console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class TerminalProgress(Progress):
    """Shows progress bars on a terminal, and otherwise prints one line per task."""

    def __init__(self) -> None:
        self._progress_bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
            console=stderr_console,
            transient=True,
            refresh_per_second=4,
            disable=not stderr_console.is_terminal,
        )

    @contextmanager
    def track_task(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        if not stderr_console.is_terminal:
            self.report_message(f"{title} ({total})")
        elif not self._progress_bars.tasks:
            self._progress_bars.start()
        task_id = self._progress_bars.add_task(title, total=total)
        try:
            yield lambda item_count: self._progress_bars.advance(task_id, item_count)
        finally:
            self._progress_bars.remove_task(task_id)
            if stderr_console.is_terminal and not self._progress_bars.tasks:
                self._progress_bars.stop()

    def report_message(self, message: str) -> None:
        stderr_console.print(message)
