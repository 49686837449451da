"""In-memory caches of values derived from files, shared between the commands of one engine."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vsr_htk.utils.errors import InputError


def get_fingerprint(path: Path | str) -> tuple[int, ...]:
    """Return a value that changes when the file is rewritten or replaced. It ends with the size."""
    try:
        status = os.stat(path)  # noqa: PTH116 - thousands of calls a pass, on plain strings
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from error
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size


@dataclass
class _CacheEntry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None
    byte_count: int = 0


class LruCache:
    """Thread-safe cache that evicts the least recently used entries above `max_bytes`."""

    def __init__(self, max_bytes: int) -> None:
        self._free_bytes = max_bytes
        self._entries: OrderedDict[Hashable, _CacheEntry] = OrderedDict()
        self._lock = threading.Lock()

    def get_or_compute[Value](
        self, key: Hashable, compute: Callable[[], Value], byte_count: int
    ) -> Value:
        """Return the cached value, or else store `compute()` as an entry of `byte_count` bytes.

        Threads that request the same missing key wait for one of them to compute it.
        """
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                entry = self._entries[key] = _CacheEntry(byte_count=byte_count + 1024)
                self._free_bytes -= entry.byte_count
            self._entries.move_to_end(key)
            while self._free_bytes < 0 and len(self._entries) > 1:
                self._free_bytes += self._entries.popitem(last=False)[1].byte_count
        with entry.lock:
            if entry.value is None:
                entry.value = compute()
            return entry.value


class EngineCaches:
    """One cache per kind of value, so that streaming a corpus cannot evict the models."""

    def __init__(self) -> None:
        self.features = LruCache(768 << 20)
        self.models = LruCache(128 << 20)
        self.decoders = LruCache(128 << 20)
        self.likelihoods = LruCache(256 << 20)
        self.texts = LruCache(128 << 20)
