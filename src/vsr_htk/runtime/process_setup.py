"""Per-process configuration of native libraries."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import threadpool_limits

# Work is parallelised across items. Library thread pools would oversubscribe the cores, and would
# make floating-point sums depend on the thread count.
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"
)


@cache
def limit_library_threads() -> None:
    """Limit BLAS and OpenCV to one thread in this process, whether or not they are loaded yet."""
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)
    threadpool_limits(1)


@contextmanager
def use_one_library_thread() -> Iterator[None]:
    """Apply `limit_library_threads` to the caller's process, and restore the limits on exit."""
    previous_values = {name: os.environ.get(name) for name in SINGLE_THREAD_ENVIRONMENT}
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)
    try:
        with threadpool_limits(1):
            yield
    finally:
        for name, value in previous_values.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
