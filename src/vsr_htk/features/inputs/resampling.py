"""The inputs of one segment, resampled to the front end's frame rate and ROI size."""

from functools import cached_property
from typing import Literal

import numpy as np

from vsr_htk.features.inputs.mouth_track import Segment
from vsr_htk.features.transforms.interpolation import compute_frame_centres, interpolate_frames
from vsr_htk.htk.parameters import Parameters

CoordinateSystem = Literal["head", "image"]


class SegmentInputs:
    """The argument of `Extractor.extract`. Unusable frames are interpolated from usable ones.

    `times` has the centre of each resampled frame, in seconds. `supplied` has the whole
    utterance's supplied vectors at their own rate, or is None if no extractor reads them.
    """

    def __init__(
        self,
        segment: Segment,
        rate: float,
        roi_size: tuple[int, int],
        supplied: Parameters | None = None,
    ) -> None:
        track = segment.track
        self._track = track.select_frames(track.usable) if track.usable.any() else track
        self._track_times = self._track.times + track.frame_period / 2
        self._frame_range = segment.compute_padded_frame_range(rate)
        self._rate = rate
        self._roi_size = roi_size
        self.supplied = supplied
        self.times = self.compute_subframe_times(1)

    def compute_subframe_times(self, subframes_per_frame: int) -> np.ndarray:
        """Divide each frame into equal subframes, and return their centres in seconds."""
        frames, factor = self._frame_range, subframes_per_frame
        subframes = range(frames.start * factor, frames.stop * factor)
        return compute_frame_centres(subframes, self._rate * factor)

    @cached_property
    def rois(self) -> np.ndarray:
        """Grey levels from 0 to 255, as float32 of shape (frame_count, height, width)."""
        rois = self._track.rois
        if self._track.roi_size != self._roi_size:
            import cv2

            rois = np.array([cv2.resize(roi, self._roi_size) for roi in rois])
        return interpolate_frames(rois, self._track_times, self.times)

    def compute_contours(self, coordinate_system: CoordinateSystem) -> np.ndarray:
        """Return (frame_count, contour_count, 100, 2): face units for `head`, else pixels."""
        contours = self._track.contours
        if coordinate_system == "head":
            contours = convert_to_head_coordinates(contours, self._track.poses)
        return interpolate_frames(contours, self._track_times, self.times)


def convert_to_head_coordinates(contours: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Convert (frame_count, contour_count, point_count, 2) pixels to each pose's face units."""
    x, y, scale, angle = poses.T[:4, :, None, None]
    points = (contours[..., 0] - x + 1j * (contours[..., 1] - y)) * np.exp(-1j * angle) / scale
    return np.stack([points.real, points.imag], axis=-1).astype(np.float32)
