"""Video frames that the caller holds in memory. Importing this module loads OpenCV."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vsr_htk.utils.errors import InputError, UsageError
from vsr_htk.video.frame import Frame
from vsr_htk.video.limits import (
    MAX_FRAME_RATE,
    MAX_VIDEO_SECONDS,
    check_duration,
    check_frame_size,
)

# With a smaller side, the "images" are probably the rows of one image, or have channels first.
_MIN_IMAGE_SIDE = 5


def wrap_images(
    images: Iterable[ArrayLike], frame_rate: float | None, name: Path
) -> Iterator[Frame]:
    """Yield RGB or greyscale `images` as frames. Errors refer to them by `name`."""
    if frame_rate is None or not 0 < frame_rate <= MAX_FRAME_RATE:
        raise UsageError(
            f"Frames in memory need a frame_rate in (0, {MAX_FRAME_RATE:g}] frames per second, "
            f"but frame_rate={frame_rate}."
        )
    first_shape = None
    for index, image in enumerate(images):
        pixels = np.array(image, order="C")  # A copy, since the caller may reuse its buffer.
        if pixels.shape[2:] == (1,):
            pixels = pixels[:, :, 0]
        first_shape = first_shape or pixels.shape
        if cause := _find_image_error(pixels, first_shape):
            raise InputError(name, f"frame {index} {cause}")
        check_frame_size(name, pixels.shape[1], pixels.shape[0])
        check_duration(name, index / frame_rate, MAX_VIDEO_SECONDS)
        yield Frame.from_array(pixels, index, float(index / frame_rate))
    if first_shape is None:
        raise InputError(name, "there are no frames")


def _find_image_error(pixels: np.ndarray, first_shape: tuple[int, ...]) -> str | None:
    shape = pixels.shape
    if len(shape) < 2 or shape[2:] not in ((), (3,)) or min(shape[:2]) < _MIN_IMAGE_SIDE:
        return f"has shape {shape}; expected (height, width, 3) for RGB or (height, width) for grey"
    if pixels.dtype != np.uint8:
        return f"has dtype {pixels.dtype}; expected uint8, with values from 0 to 255"
    if shape != first_shape:
        return f"has shape {shape}, but frame 0 has shape {first_shape}"
    return None
