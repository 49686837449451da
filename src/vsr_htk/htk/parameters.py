"""HTK parameter files: a 12-byte header, then big-endian float vectors."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vsr_htk.utils.errors import InputError

HTK_TIME_UNITS_PER_SECOND = 10_000_000
USER_KIND = 9
MAX_DIMENSION = 8191  # The header holds a vector's size in bytes as a signed 16-bit number.

_HEADER = struct.Struct(">iihH")
_BASE_KIND_MASK = 0o77
_INTEGER_KINDS = {0: "WAVEFORM", 5: "IREFC", 10: "DISCRETE"}
_COMPRESSED_FLAG = 0o2000
_CHECKSUM_FLAG = 0o10000
_CHECKSUM_MODULUS = 36897  # The checksum is the body, as one big-endian integer, modulo this.


class Parameters(NamedTuple):
    vectors: np.ndarray
    """Shape (frame_count, dimension)."""
    frame_period: float
    """The frame period in seconds."""
    kind: int = USER_KIND


def format_parameters(vectors: np.ndarray, frame_period: float) -> bytes:
    """Serialise `vectors`, of shape (frame_count, dimension). `frame_period` is in seconds."""
    frame_count, dimension = vectors.shape
    header = _HEADER.pack(
        frame_count, round(frame_period * HTK_TIME_UNITS_PER_SECOND), 4 * dimension, USER_KIND
    )
    return header + vectors.astype(">f4").tobytes()


def write_parameters(path: Path, vectors: np.ndarray, frame_period: float) -> None:
    path.write_bytes(format_parameters(vectors, frame_period))


def read_parameters(path: Path) -> Parameters:
    """Read a parameter file of float vectors, uncompressed or in HCopy's compressed form."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from error
    if len(content) < _HEADER.size:
        raise InputError(path, f"is too short for an HTK parameter file: {len(content)} bytes")
    frame_count, htk_period, frame_bytes, kind = _HEADER.unpack_from(content)
    body = content[_HEADER.size : len(content) - (2 if kind & _CHECKSUM_FLAG else 0)]
    value_bytes, min_frame_count = (2, 4) if kind & _COMPRESSED_FLAG else (4, 0)
    if (
        frame_count < min_frame_count
        or htk_period <= 0
        or frame_bytes <= 0
        or len(body) != frame_count * frame_bytes
    ):
        raise InputError(path, "is truncated, or is not a big-endian HTK parameter file")
    if kind & _CHECKSUM_FLAG and int.from_bytes(body) % _CHECKSUM_MODULUS != int.from_bytes(
        content[-2:]
    ):
        raise InputError(path, "is corrupt: its _K checksum does not match its vectors")
    if kind & _BASE_KIND_MASK in _INTEGER_KINDS or frame_bytes % value_bytes:
        raise InputError(path, f"parameter kind {kind} does not contain float vectors")
    dimension = frame_bytes // value_bytes
    if kind & _COMPRESSED_FLAG:
        scale, offset = np.frombuffer(body, ">f4", 2 * dimension).reshape(2, dimension)
        quantised = np.frombuffer(body, ">i2", offset=8 * dimension).reshape(-1, dimension)
        with np.errstate(all="ignore"):
            vectors = (quantised + offset) / scale
    else:
        vectors = np.frombuffer(body, ">f4").reshape(frame_count, dimension)
    return Parameters(vectors.astype(np.float32), htk_period / HTK_TIME_UNITS_PER_SECOND, kind)
