"""A content-addressed cache of arrays and JSON values."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vsr_htk.runtime.hashing import compute_fingerprint, hash_file, hash_values
from vsr_htk.utils.files import replace_atomically

# Increment this whenever a change to the code changes what a cached stage computes.
CACHE_VERSION = 3
_JSON_MEMBER = "json"


def compute_cache_key(*parts: Any) -> str:
    """Return `hash_values` of `parts` and `CACHE_VERSION`."""
    return hash_values(CACHE_VERSION, *parts)


class Cache:
    """Entries are written atomically, and a corrupt entry counts as a miss.

    A value is either a mapping of names to arrays, or JSON-serialisable and not None.
    """

    def __init__(self, root: Path) -> None:
        self.root = root

    def get_or_compute(self, kind: str, key: str, compute: Callable[[], Any]) -> Any:
        """Return the cached value, or else store and return `compute()`.

        A JSON value is returned as it is parsed (tuples become lists) on a hit and on a miss.
        """
        value = self.load(kind, key)
        if value is None:
            value = _decode_entry(self.store(kind, key, compute()))
        return value

    def get_path(self, kind: str, key: str) -> Path:
        return self.root / kind / f"{key}.npz"

    def load(self, kind: str, key: str) -> Any | None:
        """Return the cached value, or None on a miss."""
        try:
            arrays = _read_arrays(self.get_path(kind, key))
            return _decode_entry(arrays) if arrays else None
        except OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error:
            return None

    def store(self, kind: str, key: str, value: Any) -> dict[str, np.ndarray]:
        """Write an entry, replacing any earlier one, and return its arrays."""
        arrays = _encode_entry(value)
        with replace_atomically(self.get_path(kind, key)) as temporary_path:
            np.savez(temporary_path, allow_pickle=False, **arrays)
        return arrays

    def hash_files(self, paths: Iterable[Path]) -> dict[Path, str]:
        """Return `hash_file` of each path, reading only files whose fingerprint changed."""
        digests: dict[str, str] = self.load("digests", "files") or {}
        fingerprints = {path: compute_fingerprint(path) for path in paths}
        new_digests = {
            fingerprint: hash_file(path)
            for path, fingerprint in fingerprints.items()
            if fingerprint not in digests
        }
        if new_digests:
            digests |= new_digests
            self.store("digests", "files", digests)
        return {path: digests[fingerprint] for path, fingerprint in fingerprints.items()}


class ReadOnlyCache(Cache):
    """Computes the value of a miss, and does not store it."""

    def store(self, kind: str, key: str, value: Any) -> dict[str, np.ndarray]:
        return _encode_entry(value)


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    # `np.load` misses the CRC of a member whose corrupt header declares a smaller shape.
    with zipfile.ZipFile(path) as archive:
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
        }


def _encode_entry(value: Any) -> dict[str, np.ndarray]:
    if isinstance(value, Mapping) and any(isinstance(item, np.ndarray) for item in value.values()):
        return dict(value)
    return {_JSON_MEMBER: np.frombuffer(json.dumps(value).encode(), np.uint8)}


def _decode_entry(arrays: dict[str, np.ndarray]) -> Any:
    return json.loads(arrays[_JSON_MEMBER].tobytes()) if _JSON_MEMBER in arrays else arrays
