"""Reading user-supplied vectors from NumPy arrays and HTK parameter files."""

from pathlib import Path

import numpy as np

from vsr_htk.htk.parameters import Parameters, read_parameters
from vsr_htk.utils.errors import InputError

_SUFFIXES = (".npy", ".htk", ".mfc", ".fea")


def find_supplied_file(root: Path, utterance_id: str) -> Path:
    paths = [path for suffix in _SUFFIXES if (path := root / f"{utterance_id}{suffix}").is_file()]
    if not paths:
        raise InputError(root / utterance_id, f"no such {' or '.join(_SUFFIXES)} file")
    if len(paths) > 1:
        raise InputError(paths[0], f"is ambiguous with {paths[1].name}; keep one of them")
    return paths[0]


def read_supplied_vectors(path: Path, npy_rate: float) -> Parameters:
    """Return float32 vectors of shape (frame_count, dimension), with their frame period.

    `npy_rate` is the frames per second of a .npy file. An HTK file states its own period.
    """
    if path.suffix == ".npy":
        vectors, frame_period = _read_npy(path), 1 / npy_rate
    else:
        vectors, frame_period, _ = read_parameters(path)
    if vectors.size == 0:
        raise InputError(path, "contains no vectors")
    with np.errstate(over="ignore"):
        vectors = vectors.astype(np.float32).reshape(len(vectors), -1)
    if not np.isfinite(vectors).all():
        row_number = np.isfinite(vectors).all(axis=1).argmin() + 1
        raise InputError(path, f"vector {row_number} has a value that is not a finite float32")
    return Parameters(vectors, frame_period)


def cut_vectors(path: Path, supplied: Parameters, start_time: float, duration: float) -> Parameters:
    """Return the `duration` seconds of `supplied`, read from `path`, that begin at `start_time`."""
    first = max(round(start_time / supplied.frame_period), 0)
    vectors = supplied.vectors[first : first + round(duration / supplied.frame_period)]
    if len(vectors) == 0:
        raise InputError(path, f"has no vectors in the {duration:.2f} s from {start_time:.2f} s")
    return Parameters(vectors, supplied.frame_period)


def _read_npy(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # NumPy's header parser propagates any error of Python's parser.
        raise InputError(path, f"is not a NumPy array of numbers ({error})") from error
    if array.dtype.kind not in "fiub" or array.ndim == 0:
        cause = f"has dtype {array.dtype} and shape {array.shape}"
        raise InputError(path, f"{cause}; expected real numbers with one row per frame")
    return np.array(array)
