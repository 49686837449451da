"""Numba compilation with an on-disk cache that tracks dependencies between files."""

import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

from vsr_htk.runtime.source_hash import hash_imported_sources


def compile_cached(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Return `njit(cache=True, **options)`, with a cache that changes to imports invalidate.

    Numba checks only the function's own file, although the machine code embeds functions,
    constants and tuple layouts from other files. It names cache files after `__qualname__`, so
    adding a hash of the imported sources to that name gives each version its own files.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        function.__qualname__ += f"_{_hash_module(inspect.getfile(function))}"
        return njit(cache=True, **options)(function)

    return decorate


@cache
def _hash_module(file: str) -> str:
    return hash_imported_sources([Path(file)], include_exports=False)[:12]
