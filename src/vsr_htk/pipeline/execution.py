"""The options that say where and how a command's work is done."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.plan.resources import Resources
from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.process_setup import use_one_library_thread
from vsr_htk.runtime.progress import Progress
from vsr_htk.runtime.workers import Workers
from vsr_htk.storage.output_directory import lock_output_directory


@dataclass(frozen=True)
class ExecutionOptions:
    """Of these, only the engine can change a result."""

    engine: str = "auto"
    jobs: int | None = None
    cache: str | Path | None = None
    """By default, `cache` inside the output directory."""
    scheduler: str | None = None
    progress: Progress | None = None

    @contextmanager
    def acquire_resources(self, output_directory: Path, kind: str) -> Iterator[Resources]:
        """Lock `output_directory` for the command `kind`, and start an engine and workers."""
        engine = SelectedEngine(self.engine)
        cache = Cache(Path(self.cache or output_directory / "cache").absolute())
        workers = Workers(self.jobs, self.progress, self.scheduler)
        # The engine stops first, because the workers wait for its commands.
        with (
            lock_output_directory(output_directory, kind),
            use_one_library_thread(),
            workers,
            engine,
        ):
            workers.progress.report_message(f"Engine: {engine.describe()}")
            yield Resources(engine, cache, workers)
