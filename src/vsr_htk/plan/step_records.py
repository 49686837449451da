"""The record of which files in a step's directory the step wrote. All others are the user's."""

import hashlib
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from vsr_htk.plan.steps import Step
from vsr_htk.runtime.backup import move_to_backup
from vsr_htk.runtime.hashing import compute_fingerprint, hash_file
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_json, write_json

STEP_RECORD_FILE = "done.json"
"""Written last in a step's directory: the step's cache key, and the SHA-256 of each file."""
PATH_PATTERN = re.compile(r"[\w.-]+/[\w.-]+")
_START_RECORD_FILE = "started.json"
"""Exists while a step is unfinished. It has null for the SHA-256 of each command's outputs."""
_MODEL_OUTPUTS = ("hmmdefs", "proto", "vFloors")
"""What a command can write when its `-M` names only the directory."""


def read_step_digests(step_directory: Path) -> dict[str, str] | None:
    """Return the recorded SHA-256 of a step's files by name, or None without a valid record."""
    return _read_record(step_directory / STEP_RECORD_FILE)[1]


def read_intact_outputs(step_directory: Path, key: str) -> dict[str, str] | None:
    """Return the step's digests if it finished with `key`, and none of its files has changed."""
    recorded_key, digests = _read_record(step_directory / STEP_RECORD_FILE)
    if recorded_key != key or not digests:
        return None
    try:
        is_intact = all(hash_file(step_directory / name) == digests[name] for name in digests)
    except OSError:
        return None
    return digests if is_intact else None


def start_step(step_directory: Path, step: Step, contents: Mapping[str, bytes]) -> set[str]:
    """Make room for the files of `step`. Return the fingerprints of the user's files."""
    digests: dict[str, str | None] = dict.fromkeys(_predict_outputs(step))
    digests |= {
        Path(p).name: hashlib.sha256(content).hexdigest() for p, content in contents.items()
    }
    step_directory.mkdir(parents=True, exist_ok=True)
    remove_step_files(step_directory, digests)
    fingerprints = set(map(compute_fingerprint, _list_files(step_directory)))
    write_json(step_directory / _START_RECORD_FILE, {"key": None, "files": digests})
    return fingerprints


def finish_step(step_directory: Path, key: str, user_files: Collection[str]) -> dict[str, str]:
    """Record and return the digest of each file whose fingerprint is not in `user_files`."""
    digests = {
        path.name: hash_file(path)
        for path in _list_files(step_directory)
        if path.name != _START_RECORD_FILE and compute_fingerprint(path) not in user_files
    }
    write_json(step_directory / STEP_RECORD_FILE, {"key": key, "files": digests})
    (step_directory / _START_RECORD_FILE).unlink()
    return digests


def remove_step_files(step_directory: Path, reserved_names: Collection[str] = ()) -> None:
    """Delete a step's unedited files. Back up edited ones, and others with `reserved_names`."""
    record_paths = [step_directory / name for name in (_START_RECORD_FILE, STEP_RECORD_FILE)]
    digests = {k: v for path in record_paths for k, v in (_read_record(path)[1] or {}).items()}
    for path in sorted(step_directory.iterdir()):
        is_recorded = path.name in digests and path.is_file(follow_symlinks=False)
        is_unedited = is_recorded and digests[path.name] in (None, hash_file(path))
        if is_unedited or path.name.startswith(".part-"):
            path.unlink()
        elif is_recorded or path.name in reserved_names:
            move_to_backup(path)
    for path in record_paths:
        path.unlink(missing_ok=True)


def _predict_outputs(step: Step) -> set[str]:
    words = [word for argv, log in step.commands for word in (*argv, log)]
    scripts = " ".join(file.text or "" for file in step.files if file.path.endswith(".hed"))
    paths = (*words, *step.temporary_files, *PATH_PATTERN.findall(scripts))
    names = {Path(path).name for path in paths if path.startswith(f"{step.name}/")}
    return names.union(_MODEL_OUTPUTS) if step.name in words else names


def _list_files(directory: Path) -> list[Path]:
    return sorted(path for path in directory.iterdir() if path.is_file())


def _read_record(path: Path) -> tuple[str | None, dict[str, str] | None]:
    try:
        record: Any = read_json(path)
        return record["key"], dict(record["files"])
    except InputError, KeyError, TypeError, ValueError:
        return None, None
