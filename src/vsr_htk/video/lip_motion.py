"""A measure of lip motion that ignores noise, illumination and small errors of head tracking."""

import math
from collections import deque

import cv2
import numpy as np

from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose, Region
from vsr_htk.video.settings import MIN_MOUTH_MOTION

_LIP_REGION = Region(16, 12, 1.0)
_SAMPLE_INTERVAL = 0.15  # Seconds, as is the next constant.
_HISTORY_DURATION = 6.0
_CONTRAST_FLOOR = 2.0  # Grey levels.
_MAX_SHIFT = 0.25  # The largest tracking error that is compensated, in pixels of _LIP_REGION.


class LipMotionMeter:
    """Samples one mouth about six times a second, and keeps the last few seconds of samples."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque()  # time, motion
        self._image: np.ndarray | None = None
        self._sample_time = -math.inf
        self._motion = 0.0

    def measure_motion(self, frame: Frame, mouth: MouthPose) -> float:
        """Return the change of the lips over the last two samples, relative to their contrast."""
        # The second frame is always sampled, so that a very short clip has a measurement.
        if frame.time - self._sample_time < _SAMPLE_INTERVAL and self._samples:
            return self._motion
        image = _LIP_REGION.cut(frame, mouth).astype(np.float32)
        mean, deviation = cv2.meanStdDev(image)
        image = (image - mean.item()) / (deviation.item() + _CONTRAST_FLOOR)
        if self._image is not None:
            self._motion = _compute_change(self._image, image)
            self._samples.append((frame.time, self._motion))
            while self._samples[0][0] < frame.time - _HISTORY_DURATION:
                self._samples.popleft()
        self._image, self._sample_time = image, frame.time
        return self._motion

    def restart(self) -> None:
        """Discard the last image, so that a gap in the track is not measured as motion."""
        self._image, self._motion = None, 0.0

    def compute_mean_motion(self, start_time: float, end_time: float) -> float:
        values = self._select_samples(start_time, end_time)
        return sum(values) / max(len(values), 1)

    def compute_activity(self, start_time: float, end_time: float) -> float:
        """Return the fraction of the interval's samples in which the mouth moves."""
        values = self._select_samples(start_time, end_time)
        return sum(value >= MIN_MOUTH_MOTION for value in values) / max(len(values), 1)

    def _select_samples(self, start_time: float, end_time: float) -> list[float]:
        return [motion for time, motion in self._samples if start_time <= time <= end_time]


def _compute_change(before: np.ndarray, after: np.ndarray) -> float:
    """Return the RMS of the part of `after - before` that is coherent along rows.

    Lips are horizontal bands, whereas noise is independent between pixels two columns apart.
    """
    difference, total = after - before, after + before
    gradients = np.zeros((2, *total.shape), np.float32)
    gradients[0, 1:-1], gradients[1, :, 1:-1] = total[2:] - total[:-2], total[:, 2:] - total[:, :-2]
    for gradient in gradients / 4:
        shift = np.vdot(difference, gradient) / (np.vdot(gradient, gradient) + 1e-6)
        difference -= min(max(shift, -_MAX_SHIFT), _MAX_SHIFT) * gradient
    left, right = difference[:, :-2], difference[:, 2:]
    return math.sqrt(max(float(np.vdot(left, right)) / left.size, 0))
