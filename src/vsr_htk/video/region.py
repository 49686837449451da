"""Mouth poses, and extraction of upright, scale-normalised regions around them.

A face unit is the distance between the centres of the eyes. A mouth is about 0.8 units wide.
"""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from vsr_htk.video.frame import Frame, Image


class MouthPose(NamedTuple):
    """The mouth's centre in pixels, pixels per face unit, and clockwise head roll in radians.

    If `found` is false, the pose is interpolated from other frames and the image is unreliable.
    `motion` is the recent change of the lips relative to their contrast.
    `second_talker` is true while a face other than the first one followed is talking.
    `covered` is true, and `found` false, if the face is tracked but its lips are hidden.
    """

    x: float
    y: float
    scale: float
    angle: float
    found: bool = True
    from_nostrils: bool = False
    motion: float = 0.0
    second_talker: bool = False
    covered: bool = False

    @classmethod
    def from_axes(cls, centre: complex, axis: complex, found: bool = True) -> MouthPose:
        return cls(centre.real, centre.imag, abs(axis), cmath.phase(axis), found)

    @property
    def centre(self) -> complex:
        return complex(self.x, self.y)

    @property
    def axis(self) -> complex:
        """The vector, in pixels, of one face unit towards the image-right mouth corner."""
        return cmath.rect(self.scale, self.angle)

    def transform_pose(self, shift: complex, factor: complex = 1) -> MouthPose:
        """Translate by `shift` face units on the pose's axes, then scale and rotate by `factor`."""
        axis = self.axis
        return MouthPose.from_axes(self.centre + shift * axis, axis * factor, self.found)


@dataclass(frozen=True)
class Region:
    """An image region of `width` by `height` pixels that is `span` face units wide.

    Its centre is `drop` face units below the centre of the mouth.
    """

    width: int
    height: int
    span: float
    drop: float = 0.0

    def cut(self, frame: Frame, mouth: MouthPose, colour: bool = False) -> Image:
        """Return the region's pixels, of shape (height, width), or RGB if `colour` is set.

        Outside the frame, the border pixels are replicated.
        """
        origin, step = self._compute_transform(mouth)
        centre = origin + step * complex(self.width - 1, self.height - 1) / 2
        max_downsampling = max(1, min(int(abs(step) / 1.5), frame.width, frame.height))
        downsampling = 1 << (max_downsampling.bit_length() - 1)
        cos, sin = abs(step.real), abs(step.imag)
        half_width = (cos * self.width + sin * self.height) / 2
        half_height = (sin * self.width + cos * self.height) / 2
        left, right = _compute_crop_bounds(centre.real, half_width, downsampling, frame.width)
        top, bottom = _compute_crop_bounds(centre.imag, half_height, downsampling, frame.height)
        box = (left, top, right, bottom)
        crop = frame.to_rgb(box, downsampling) if colour else frame.to_grey(box, downsampling)
        origin = (origin - complex(left, top) - (downsampling - 1) * (0.5 + 0.5j)) / downsampling
        step /= downsampling
        if abs(step) > 1.15:  # Low-pass filter to prevent aliasing.
            crop = np.asarray(cv2.GaussianBlur(crop, (5, 5), 0.42 * math.sqrt(abs(step) ** 2 - 1)))
        matrix = np.array(
            ((step.real, -step.imag, origin.real), (step.imag, step.real, origin.imag))
        )
        return np.asarray(
            cv2.warpAffine(
                crop,
                matrix,
                (self.width, self.height),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
        )

    def to_frame(self, points: ArrayLike, mouth: MouthPose) -> NDArray[np.float64]:
        """Map `points`, of shape (..., 2), from (x, y) region pixels to frame pixels."""
        origin, step = self._compute_transform(mouth)
        return convert_to_points(origin + step * convert_to_complex(points))

    def to_region(self, points: ArrayLike, mouth: MouthPose) -> NDArray[np.float64]:
        """Map `points`, of shape (..., 2), from (x, y) frame pixels to region pixels."""
        origin, step = self._compute_transform(mouth)
        return convert_to_points((convert_to_complex(points) - origin) / step)

    def compute_corners(self, mouth: MouthPose) -> NDArray[np.float64]:
        """Return the region's corners in frame pixels, of shape (4, 2)."""
        right, bottom = self.width - 1, self.height - 1
        return self.to_frame([(0, 0), (right, 0), (right, bottom), (0, bottom)], mouth)

    def _compute_transform(self, mouth: MouthPose) -> tuple[complex, complex]:
        """Return the frame position of pixel (0, 0), and the vector from it to pixel (1, 0)."""
        axis = mouth.axis
        step = axis * self.span / self.width
        region_centre = mouth.centre + 1j * self.drop * axis
        return region_centre - step * complex(self.width - 1, self.height - 1) / 2, step


class WholeFrameRegion(Region):
    """All of a frame that is cropped to the mouth, resized to `width` by `height` pixels."""

    def cut(self, frame: Frame, mouth: MouthPose, colour: bool = False) -> Image:
        image = frame.to_rgb() if colour else frame.to_grey()
        is_enlarged = self.width > frame.width or self.height > frame.height
        interpolation = cv2.INTER_LINEAR if is_enlarged else cv2.INTER_AREA
        return np.asarray(cv2.resize(image, (self.width, self.height), interpolation=interpolation))

    def compute_corners(self, mouth: MouthPose) -> NDArray[np.float64]:
        return np.array([(0, 0), (2, 0), (2, 2), (0, 2)]) * np.array([mouth.x, mouth.y])


def convert_to_complex(points: ArrayLike) -> NDArray[np.complex128]:
    """Convert (x, y) points of shape (..., 2) to x + iy of shape (...)."""
    return np.ascontiguousarray(points, dtype=np.float64).view(np.complex128)[..., 0]


def convert_to_points(numbers: NDArray[np.complex128]) -> NDArray[np.float64]:
    return np.asarray(numbers, np.complex128)[..., None].view(np.float64)


def _compute_crop_bounds(
    centre: float, radius: float, cell_size: int, frame_size: int
) -> tuple[int, int]:
    """Return the pixel bounds of the whole cells, at least one, that cover an interval.

    The bounds include a margin for filtering, and are clipped to the frame.
    """
    cell_count = frame_size // cell_size
    start_cell = min(max(math.floor((centre - radius) / cell_size) - 2, 0), cell_count - 1)
    stop_cell = min(max(math.ceil((centre + radius) / cell_size) + 3, start_cell + 1), cell_count)
    return start_cell * cell_size, stop_cell * cell_size
