"""An upright video frame, converted to greyscale or RGB lazily and only in the requested box."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Box = tuple[int, int, int, int]  # left, top, right, bottom
_GREY_WEIGHTS = np.array([[0.299, 0.587, 0.114]], np.float32)  # BT.601


@dataclass(frozen=True)
class Chroma:
    """Half-resolution Cb and Cr planes, and the (3, 4) matrix that maps (Y, Cb, Cr, 1) to RGB."""

    cb: Image
    cr: Image
    to_rgb: NDArray[np.float32]
    is_bt709: bool = False


@dataclass(frozen=True, eq=False)
class Frame:
    """`pixels` is RGB, greyscale or the luma plane.

    `time` is in seconds on the file's timeline, so the first frame's can exceed 0. `error_count` is
    the number of corrupt, undecodable or missing frames since the previous Frame, including itself.
    """

    pixels: Image
    index: int = 0
    time: float = 0.0
    chroma: Chroma | None = None
    full_range_lut: Image | None = None  # A lookup table for limited-range luma (16 to 235).
    error_count: int = 0

    @classmethod
    def from_array(cls, image: Image, index: int = 0, time: float = 0.0) -> Frame:
        """Wrap an image of shape (height, width, 3) for RGB, or (height, width) for greyscale."""
        return cls(image, index, time)

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    def to_grey(self, box: Box | None = None, downsampling: int = 1) -> Image:
        """Return the frame, or `box` of it, as full-range greyscale of shape (height, width).

        Grey is BT.601 luma, whatever the video's colour matrix. `downsampling` is a power of two
        that divides each coordinate of `box`.
        """
        crop = _downsample_image(_crop_image(self.pixels, box), downsampling)
        if crop.ndim == 3:
            return np.asarray(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY))
        if self.chroma and self.chroma.is_bt709:
            ycbcr = self._merge_planes(crop, self.chroma, box, downsampling)
            return np.asarray(cv2.transform(ycbcr, _GREY_WEIGHTS @ self.chroma.to_rgb))
        if self.full_range_lut is None:
            return crop
        return np.asarray(cv2.LUT(crop, self.full_range_lut))

    def to_rgb(self, box: Box | None = None, downsampling: int = 1) -> Image:
        """Return RGB of shape (height, width, 3). The parameters are those of `to_grey`."""
        crop = _downsample_image(_crop_image(self.pixels, box), downsampling)
        if crop.ndim == 3:
            return crop
        if self.chroma is None:
            return np.asarray(cv2.cvtColor(crop, cv2.COLOR_GRAY2RGB))
        ycbcr = self._merge_planes(crop, self.chroma, box, downsampling)
        return np.asarray(cv2.transform(ycbcr, self.chroma.to_rgb))

    grey, rgb = to_grey, to_rgb

    def _merge_planes(
        self, luma: Image, chroma: Chroma, box: Box | None, downsampling: int
    ) -> Image:
        """Return (height, width, 3): `luma`, which is `box` downsampled, with its Cb and Cr."""
        box = box or (0, 0, self.width, self.height)
        cb, cr = (_crop_chroma(plane, box, downsampling) for plane in (chroma.cb, chroma.cr))
        if cb.shape != luma.shape:  # An odd size is rounded differently in each plane.
            cb, cr = (
                np.asarray(cv2.resize(plane, luma.shape[::-1]), np.uint8) for plane in (cb, cr)
            )
        return np.asarray(cv2.merge([luma, cb, cr]))


def rebase_frames(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Yield `frames` with times in seconds from the first one.

    Rounding makes the times independent of the origin, so that thresholds on them are too.
    """
    origin = None
    for frame in frames:
        origin = frame.time if origin is None else origin
        yield replace(frame, time=round(frame.time - origin, 9))


def _crop_image(pixels: Image, box: Box | None) -> Image:
    return pixels if box is None else pixels[box[1] : box[3], box[0] : box[2]]


def _downsample_image(pixels: Image, downsampling: int) -> Image:
    """Downsample by repeated halving, which is several times as fast as one larger step."""
    while downsampling > 1:
        pixels = np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        downsampling //= 2
    return pixels


def _crop_chroma(plane: Image, box: Box, downsampling: int) -> Image:
    """Return the part of a chroma plane that matches the luma `box`, at the output resolution."""
    left, top, right, bottom = box
    if downsampling > 1:
        return _downsample_image(
            plane[top // 2 : bottom // 2, left // 2 : right // 2], downsampling // 2
        )
    x, y = max(left // 2 - 1, 0), max(top // 2 - 1, 0)
    upsampled = cv2.resize(plane[y : bottom // 2 + 2, x : right // 2 + 2], None, fx=2, fy=2)
    return np.asarray(upsampled[top - 2 * y : bottom - 2 * y, left - 2 * x : right - 2 * x])
