"""Parallel work behind one interface: in this process, on this machine, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    ThreadPoolExecutor,
    as_completed,
)
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, Self

from vsr_htk.runtime.process_setup import SINGLE_THREAD_ENVIRONMENT, limit_library_threads
from vsr_htk.runtime.progress import Progress
from vsr_htk.utils.errors import VsrError

_BATCHES_PER_WORKER = 16
WORKER_TIMEOUT_SECONDS = 60


def count_available_cores() -> int:
    import loky

    return int(loky.cpu_count())


class Workers:
    """A parallel `map`. Use it as a context manager: exiting shuts down every worker."""

    def __init__(
        self, jobs: int | None = 1, progress: Progress | None = None, scheduler: str | None = None
    ) -> None:
        self.jobs = jobs or count_available_cores()
        self.progress = progress or Progress()
        self.scheduler = scheduler
        self._exit_stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit_stack.close()

    def map[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        title: str | None = None,
        *,
        threads: bool = False,
    ) -> list[Result]:
        """Apply the picklable `function` to each of `items`, and return the results in order.

        Progress is reported only if there is a `title`. Set `threads` if `function` releases the
        GIL or waits for a subprocess.
        """
        if not items:
            return []
        progress = self.progress if title else Progress()
        with progress.track_task(title or "", len(items)) as advance:
            if self.scheduler is None and (self.jobs == 1 or len(items) == 1):
                results = []
                for item in items:
                    results.append(function(item))
                    advance(1)
                return results
            executor = self._get_executor(threads)
            batch_size = 1 + len(items) // (self.jobs * _BATCHES_PER_WORKER)
            batches = [
                items[start : start + batch_size] for start in range(0, len(items), batch_size)
            ]
            process_batch = (
                _apply_to_batch if threads and self.scheduler is None else _apply_to_batch_in_worker
            )
            try:
                return _run_batches(executor, partial(process_batch, function), batches, advance)
            except self._get_worker_failure_types() as error:
                raise VsrError(
                    "A worker died, most likely for lack of memory, or its cluster stopped. "
                    "Finished work is kept: run the same command again, with fewer --jobs."
                ) from error

    def _get_worker_failure_types(self) -> tuple[type[BaseException], ...]:
        if self.scheduler is None:
            return (BrokenExecutor,)
        from distributed import KilledWorker

        return KilledWorker, CancelledError

    def _get_executor(self, threads: bool) -> Executor:
        if self.scheduler is not None:
            return self._cluster_executor
        return self._thread_pool if threads else self._process_pool

    @cached_property
    def _thread_pool(self) -> Executor:
        pool = ThreadPoolExecutor(self.jobs)
        self._exit_stack.callback(pool.shutdown, cancel_futures=True)
        return pool

    @cached_property
    def _process_pool(self) -> Executor:
        # Unlike the standard pool, loky neither forks a threaded process nor imports the user's
        # script again.
        import loky

        # loky restarts a worker whose memory grows, but the engine's bounded caches must grow.
        environment = SINGLE_THREAD_ENVIRONMENT | {"LOKY_MAX_MEMORY_LEAK_SIZE": "3e9"}
        pool = loky.ProcessPoolExecutor(
            self.jobs, initializer=_exit_with_parent, initargs=(os.getpid(),), env=environment
        )
        self._exit_stack.callback(pool.shutdown, kill_workers=True)
        return pool

    @cached_property
    def _cluster_executor(self) -> Executor:
        from distributed import Client

        try:
            client = Client(self.scheduler, timeout=15, set_as_default=False)
        except (OSError, ValueError) as error:
            raise VsrError(
                f"Cannot connect to a Dask scheduler at {self.scheduler}: {error}"
            ) from error
        self._exit_stack.callback(client.close)
        if not client.nthreads():
            self.progress.report_message(
                f"The Dask scheduler at {self.scheduler} has no workers. Waiting for one, for at "
                f"most {WORKER_TIMEOUT_SECONDS} s."
            )
            try:
                client.wait_for_workers(1, WORKER_TIMEOUT_SECONDS)
            except TimeoutError as error:
                raise VsrError(
                    f"No worker joined the Dask scheduler at {self.scheduler} within "
                    f"{WORKER_TIMEOUT_SECONDS} s. Start one, and run the command again."
                ) from error
        self.jobs = max(self.jobs, sum(client.nthreads().values()))
        return client.get_executor(pure=False)


def _run_batches[Item, Result](
    executor: Executor,
    process_batch: Callable[[Sequence[Item]], list[Result]],
    batches: list[Sequence[Item]],
    advance: Callable[[int], None],
) -> list[Result]:
    # Workers start in `submit` and inherit this mask, so Ctrl-C cannot interrupt their imports.
    blocked_signals = () if isinstance(executor, ThreadPoolExecutor) else (signal.SIGINT,)
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, blocked_signals)
    try:
        futures = [executor.submit(process_batch, batch) for batch in batches]
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
    for future in as_completed(futures):
        advance(len(future.result()))
    return [result for future in futures for result in future.result()]


def _apply_to_batch[Result](
    function: Callable[[Any], Result], batch: Sequence[Any]
) -> list[Result]:
    return [function(item) for item in batch]


def _apply_to_batch_in_worker[Result](
    function: Callable[[Any], Result], batch: Sequence[Any]
) -> list[Result]:
    """Configure the process first, because a cluster's workers can join at any time."""
    limit_library_threads()
    return _apply_to_batch(function, batch)


def _exit_with_parent(parent_pid: int) -> None:
    """Ignore SIGINT, which the parent handles, and exit when the parent exits or is killed."""

    def poll_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=poll_parent, daemon=True).start()
