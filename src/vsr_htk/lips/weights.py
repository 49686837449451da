"""Classifier files: a versioned archive of named arrays."""

import io
import zipfile
import zlib
from pathlib import Path

import numpy as np

from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import write_atomic

Arrays = dict[str, np.ndarray]

FORMAT_VERSION = 1
_VERSION_KEY = "lip_classifier_version"
_MAX_FILE_BYTES = 50_000_000
_WRONG_FORMAT_MESSAGE = "is not a lip classifier written by `vsr-htk lips train`"
_CORRUPT_FILE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    ValueError,
    EOFError,
    RuntimeError,
    MemoryError,
)


def save_weights(path: Path, arrays: Arrays) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **{_VERSION_KEY: np.array(FORMAT_VERSION), **arrays})
    write_atomic(path, buffer.getvalue())


def load_weights(path: Path) -> Arrays:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            byte_count = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
            if byte_count > _MAX_FILE_BYTES:
                raise InputError(
                    path, f"exceeds the lip classifier limit of {_MAX_FILE_BYTES} bytes"
                )
            arrays = {name: np.asarray(value) for name, value in archive.items()}
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror or error})") from error
    except _CORRUPT_FILE_ERRORS as error:
        raise InputError(path, _WRONG_FORMAT_MESSAGE) from error
    if _VERSION_KEY not in arrays:
        raise InputError(path, _WRONG_FORMAT_MESSAGE)
    if (version := arrays.pop(_VERSION_KEY).tolist()) != FORMAT_VERSION:
        raise InputError(path, f"has format version {version}, expected {FORMAT_VERSION}")
    return arrays
