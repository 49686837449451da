"""Limits on the size and duration of media inputs."""

from pathlib import Path

from vsr_htk.utils.errors import InputError

MAX_PIXELS = 8192 * 6144
MAX_PIXELS_TEXT = f"{MAX_PIXELS // 10**6} million pixels"
MAX_FRAME_RATE = 1000.0
MAX_VIDEO_SECONDS = 12 * 3600.0  # For video that is streamed.
MAX_UTTERANCE_SECONDS = 600.0  # For an utterance, which is held in memory.


def check_frame_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(path, f"its frames are {width}x{height}; the limit is {MAX_PIXELS_TEXT}")


def check_duration(path: Path, seconds: float, max_seconds: float) -> None:
    if seconds > max_seconds:
        raise InputError(path, f"its duration exceeds the limit of {max_seconds / 60:g} minutes")
