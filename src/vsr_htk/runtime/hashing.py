"""Hashes of values and files."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel


def hash_values(*values: Any) -> str:
    """Return 32 hex digits that identify JSON values, recipe sections, paths, bytes and arrays."""
    text = json.dumps(values, sort_keys=True, default=_convert_to_json)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def hash_file(path: Path) -> str:
    """Return the SHA-256 of a file, or a hash of the names and contents of a directory's files."""
    if path.is_dir():
        return hash_values([(file.name, hash_file(file)) for file in _list_files(path)])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_fingerprint(path: Path) -> str:
    """Return a hash of file metadata. It includes ctime, which no program can set back."""
    stats = [file.stat() for file in (_list_files(path) if path.is_dir() else [path])]
    return hash_values(path, [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats])


def _list_files(directory: Path) -> list[Path]:
    return sorted(file for file in directory.iterdir() if file.is_file())


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, _convert_to_json(value.tobytes())]
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"a value of type {type(value).__name__} cannot be hashed")
