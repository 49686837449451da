"""Reading the parameter files of an HTK script in batches of bounded size."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from vsr_htk.engine.builtin.caches import get_fingerprint
from vsr_htk.engine.builtin.job import Job
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND, USER_KIND, Parameters, read_parameters
from vsr_htk.htk.strings import split_fields
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text

_MAX_BATCH_BYTES = 8 << 20
_ENTRY_PATTERN = re.compile(r"(?:(.+?)=)?(.+?)(?:\[([0-9]{1,12}),([0-9]{1,12})\])?", re.DOTALL)


class ScriptEntry(NamedTuple):
    name: str
    """The logical file name, whose `stem` identifies the utterance's labels."""
    stem: str
    file: str
    frame_range: tuple[int, int] | None
    """The first and last frame (inclusive), or None for the whole file."""


class Batch(NamedTuple):
    entries: Sequence[ScriptEntry]
    vectors: np.ndarray
    """Shape (frame_count, dimension): the frames of all entries, concatenated."""
    starts: np.ndarray
    """Entry `i` has the frames `vectors[starts[i] : starts[i + 1]]`."""
    htk_frame_periods: list[int]
    """Each entry's frame period, in HTK time units of 100 ns."""


def read_batches(
    job: Job, script: str, dimension: int, *, use_cache: bool = True
) -> Iterator[Batch]:
    """Yield the batches of `script`. With `use_cache`, later commands reuse them from memory."""
    entries = job.read_cached(script, _read_script)
    directory = job.cwd.absolute()
    prefix = f"{directory}/"
    file_fingerprints = {
        file: get_fingerprint(file if file.startswith("/") else prefix + file)
        for file in dict.fromkeys(entry.file for entry in entries)
    }
    fingerprints = tuple(file_fingerprints[entry.file] for entry in entries)
    start = byte_count = 0
    for end, (_, _, file, frame_range) in enumerate(entries, 1):
        byte_count += (
            4 * dimension * (frame_range[1] - frame_range[0] + 1)
            if frame_range
            else file_fingerprints[file][-1]
        )
        if byte_count >= _MAX_BATCH_BYTES or end == len(entries):
            load_batch = partial(_load_batch, directory, entries[start:end], dimension)
            key = (directory, entries[start:end], fingerprints[start:end], dimension)
            yield (
                job.caches.features.get_or_compute(key, load_batch, max(byte_count, 0))
                if use_cache
                else load_batch()
            )
            start, byte_count = end, 0


def _read_script(path: Path) -> tuple[ScriptEntry, ...]:
    entries = []
    for field in split_fields(read_text(path)):
        match = _ENTRY_PATTERN.fullmatch(field)
        assert match  # Any field is at least a file name.
        name = match[1] or match[2]
        frame_range = (int(match[3]), int(match[4])) if match[3] else None
        entries.append(ScriptEntry(name, PurePosixPath(name).stem, match[2], frame_range))
    if not entries:
        raise InputError(path, "lists no feature files")
    return tuple(entries)


def _load_batch(directory: Path, entries: Sequence[ScriptEntry], dimension: int) -> Batch:
    segments, htk_frame_periods = [], []
    for file, file_entries in groupby(entries, lambda entry: entry.file):
        vectors, frame_period, _ = _read_checked_parameters(directory / file, dimension)
        for entry in file_entries:
            first, last = entry.frame_range or (0, len(vectors) - 1)
            if entry.frame_range and not first <= last < len(vectors):
                raise InputError(
                    directory / file,
                    f"has no frames {first} to {last}; its frame count is {len(vectors)}",
                )
            segments.append(vectors[first : last + 1].copy() if entry.frame_range else vectors)
            htk_frame_periods.append(round(frame_period * HTK_TIME_UNITS_PER_SECOND))
    return Batch(
        entries, np.concatenate(segments), np.cumsum([0, *map(len, segments)]), htk_frame_periods
    )


def _read_checked_parameters(path: Path, dimension: int) -> Parameters:
    parameters = read_parameters(path)
    if parameters.kind != USER_KIND:
        raise InputError(
            path, f"has parameter kind {parameters.kind}; the built-in engine supports only USER"
        )
    if (file_dimension := parameters.vectors.shape[1]) != dimension:
        raise InputError(
            path, f"has dimension {file_dimension}, but the models have dimension {dimension}"
        )
    if not np.isfinite(parameters.vectors).all():
        raise InputError(path, "contains values that are not finite")
    return parameters
