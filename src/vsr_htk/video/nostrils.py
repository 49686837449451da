"""Mouth poses anchored to the tracked nostrils, after Cappelletta and Harte (2012)."""

import cmath
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from vsr_htk.video.align import predict_nostrils
from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose, Region, convert_to_complex, convert_to_points

_NOSE_REGION = Region(48, 36, 0.96, drop=-0.42)
_COLUMNS, _ROWS = np.meshgrid(np.arange(_NOSE_REGION.width), np.arange(_NOSE_REGION.height))
_PIXEL_POSITIONS = _COLUMNS + 1j * _ROWS
_PRIOR_SIGMA = 3.0  # Of the Gaussian around a predicted nostril, in pixels of _NOSE_REGION.
_MIN_DARKNESS = 0.04  # Contrast with the neighbourhood, as a fraction of its brightness.
_MIN_SEPARATION, _MAX_SEPARATION = 0.16, 0.55  # Face units.
_MAX_TILT = 0.25  # Radians, relative to the line through the eyes.
_PREDICTION_INTERVAL = 0.35  # Seconds, as are the next two constants.
_ANGLE_TIME_CONSTANT = 0.15  # The nostril line is short, so its angle is noisy and needs smoothing.
_OFFSET_TIME_CONSTANT = 3.0


def track_nostrils(located: Iterable[tuple[Frame, MouthPose]]) -> Iterator[tuple[Frame, MouthPose]]:
    """Replace each pose by one derived from the nostrils, unless they are not detected."""
    predicted, prediction_time = np.zeros(2, complex), float("-inf")
    mean_tilt = _ExponentialAverage(_ANGLE_TIME_CONSTANT)
    mean_offset = _ExponentialAverage(_OFFSET_TIME_CONSTANT)
    for frame, mouth in located:
        if mouth.found and frame.time - prediction_time > _PREDICTION_INTERVAL:
            predicted = (predict_nostrils(frame, mouth) - mouth.centre) / mouth.axis
            prediction_time = frame.time
        nostrils = detect_nostrils(frame, mouth, predicted) if mouth.found else None
        if nostrils is None:
            yield frame, mouth
            continue
        tilt = mean_tilt.add_sample(frame.time, cmath.phase(nostrils[1] - nostrils[0])).real
        rotation = cmath.exp(1j * tilt)
        midpoint = complex(nostrils.mean())
        mouth_offset = mean_offset.add_sample(frame.time, -midpoint / rotation)
        pose = mouth.transform_pose(midpoint + mouth_offset * rotation, rotation)
        yield (
            frame,
            mouth._replace(
                x=pose.x, y=pose.y, scale=pose.scale, angle=pose.angle, from_nostrils=True
            ),
        )


def detect_nostrils(
    frame: Frame, mouth: MouthPose, predicted: NDArray[np.complex128]
) -> NDArray[np.complex128] | None:
    """Return the centroids of two dark blobs near `predicted`, or None if they are implausible.

    Both arrays have shape (2,), and are x + iy in face units relative to `mouth`.
    """
    nose = _NOSE_REGION.cut(frame, mouth).astype(np.float32) + 8
    darkness = 1 - cv2.GaussianBlur(nose, (0, 0), 1.0) / np.asarray(cv2.blur(nose, (13, 13)))
    origin = MouthPose(0, 0, 1, 0)
    centroids = []
    for position in convert_to_complex(
        _NOSE_REGION.to_region(convert_to_points(predicted), origin)
    ):
        score = darkness * np.exp(-0.5 * (np.abs(_PIXEL_POSITIONS - position) / _PRIOR_SIGMA) ** 2)
        peak = score.max()
        if peak < _MIN_DARKNESS:
            return None
        weights = np.maximum(score - peak / 2, 0)
        centroids.append((weights * _PIXEL_POSITIONS).sum() / weights.sum())
    nostrils = convert_to_complex(
        _NOSE_REGION.to_frame(convert_to_points(np.array(centroids)), origin)
    )
    separation, tilt = cmath.polar(nostrils[1] - nostrils[0])
    is_plausible = _MIN_SEPARATION < separation < _MAX_SEPARATION and abs(tilt) < _MAX_TILT
    return nostrils if is_plausible else None


class _ExponentialAverage:
    """A bias-corrected exponential moving average. `time_constant` is in seconds."""

    def __init__(self, time_constant: float) -> None:
        self._time_constant = time_constant
        self._time = float("-inf")
        self._weight = 0.0
        self._value = 0j

    def add_sample(self, time: float, value: complex) -> complex:
        self._weight = 1 + self._weight * float(np.exp((self._time - time) / self._time_constant))
        self._value += (value - self._value) / self._weight
        self._time = time
        return self._value
