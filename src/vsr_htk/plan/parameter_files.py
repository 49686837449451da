"""Keeping a work directory's parameter files consistent with the features."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from vsr_htk.features.feature_set import FeatureSet
from vsr_htk.htk.parameters import write_parameters
from vsr_htk.htk.strings import make_symbol
from vsr_htk.plan.lang import get_parameter_directory, get_parameter_path
from vsr_htk.runtime.backup import move_to_backup
from vsr_htk.runtime.hashing import hash_file
from vsr_htk.runtime.progress import Progress
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_json, replace_atomically, write_json

_INDEX_FILE = "written.json"
_READABLE_NAME = re.compile(r"[a-z][a-z0-9_]{0,47}")


def assign_htk_names(ids: Iterable[str]) -> dict[str, str]:
    """Return a unique, short ASCII file name for each id: `s1_bbaf2n` for `s1/bbaf2n`."""
    names = {id_: id_.replace("/", "_") for id_ in ids}
    counts = Counter(names.values())
    return {
        id_: name
        if counts[name] == 1 and _READABLE_NAME.fullmatch(name)
        else make_symbol(f"{id_} ")
        for id_, name in names.items()
    }


def write_parameter_files(
    work_directory: Path,
    features: FeatureSet,
    names: Mapping[str, str],
    progress: Progress,
    condition: str = "",
) -> dict[str, str]:
    """Write the files that are missing, outdated or modified. Return cache keys by path."""
    data_directory = work_directory / get_parameter_directory(condition)
    data_directory.mkdir(parents=True, exist_ok=True)
    for temporary_path in data_directory.glob(".part-*"):
        temporary_path.unlink()
    index = _read_index(data_directory)
    relative_paths = {id_: get_parameter_path(name, condition) for id_, name in names.items()}
    paths = {id_: work_directory / path for id_, path in relative_paths.items()}
    unedited = {name for name in index if _hash_existing(data_directory / name) == index[name][-1]}
    stale_ids = [
        id_
        for id_, path in paths.items()
        if path.name not in unedited or index[path.name][0] != features.cache_keys[id_]
    ]
    unused_names = index.keys() - {path.name for path in paths.values()}
    for name in unused_names & unedited:
        (data_directory / name).unlink()
    index = {name: entry for name, entry in index.items() if name not in unused_names}

    def write_file(id_: str, path: Path) -> None:
        with replace_atomically(path) as temporary_path:
            write_parameters(temporary_path, features.load_vectors(id_), features.frame_period)
            digest = hash_file(temporary_path)
            if path.name not in unedited and _hash_existing(path) not in (None, digest):
                move_to_backup(path)
        index[path.name] = [features.cache_keys[id_], digest]

    try:
        if stale_ids:
            with progress.track_task("Write HTK parameter files", len(stale_ids)) as advance:
                for id_ in stale_ids:
                    write_file(id_, paths[id_])
                    advance(1)
    finally:
        if stale_ids or unused_names:
            write_json(data_directory / _INDEX_FILE, index)
    return {path: features.cache_keys[id_] for id_, path in relative_paths.items()}


def read_parameter_digests(work_directory: Path) -> dict[str, str]:
    """Return the recorded SHA-256 of each parameter file, by path in `work_directory`."""
    return {
        f"{directory.name}/{name}": entry[-1]
        for directory in sorted(work_directory.glob(f"{get_parameter_directory()}*/"))
        for name, entry in _read_index(directory).items()
    }


def upgrade_parameter_index(work_directory: Path, checksums: Mapping[str, str]) -> None:
    """Convert format 1 entries, which have a size and a time in place of a SHA-256."""
    index = _read_index(work_directory / "data")
    for name, (key, *status) in index.items():
        path = work_directory / "data" / name
        if len(status) == 2 and path.is_file():
            is_unedited = status == [path.stat().st_size, path.stat().st_mtime_ns]
            recorded_digest = checksums.get(f"{work_directory.name}/data/{name}")
            index[name] = [key, recorded_digest or (hash_file(path) if is_unedited else "")]
    if index:
        write_json(work_directory / "data" / _INDEX_FILE, index)


def _read_index(data_directory: Path) -> dict[str, list[Any]]:
    """Return, by file name, the cache key of the vectors and the SHA-256 of the file."""
    try:
        entries = dict(read_json(data_directory / _INDEX_FILE))
        return {name: [*entry] for name, entry in entries.items() if entry and "/" not in name}
    except InputError, TypeError, ValueError:
        return {}


def _hash_existing(path: Path) -> str | None:
    return hash_file(path) if path.is_file() else None
