"""The conversion of a clip's ROIs to the inputs of a tandem network."""

from typing import NamedTuple

import numpy as np

from vsr_htk.nn.architectures import CHANNELS

CONTRAST_FLOOR = 1.0  # in grey levels


class View(NamedTuple):
    """The transform from an ROI to the network's input. A negative `zoom_x` mirrors it."""

    zoom_x: float = 1.0
    zoom_y: float = 1.0
    shift_x: float = 0.0  # in input pixels
    shift_y: float = 0.0
    gain: float = 1.0
    speed: float = 1.0  # of the clip, which is resampled around the window's centre

    def compute_positions(self, start: int, frame_count: int, offsets: np.ndarray) -> np.ndarray:
        """Map `offsets` from the first frame of a window to fractional frames of the clip."""
        return start + frame_count // 2 + self.speed * (offsets - frame_count // 2)


class RoiSequence:
    """A clip's ROIs (frame_count, height, width), with speaker and lighting statistics."""

    def __init__(self, rois: np.ndarray, input_size: tuple[int, int]) -> None:
        """`input_size` is the (height, width) of the network's input."""
        self._rois = rois
        self._height, self._width = input_size
        self._mean = rois.mean(axis=0, dtype=np.float32)
        self._contrast = float(rois.std(dtype=np.float32)) + CONTRAST_FLOOR

    def compute_inputs(self, start: int, frame_count: int, view: View) -> np.ndarray:
        """Return normalised network inputs of shape (frame_count, CHANNELS, height, width).

        The channels are the frame, its difference from the clip's mean, and its backward and
        forward differences in time. The first and last frames repeat beyond the clip.
        """
        positions = view.compute_positions(start, frame_count, np.arange(-1, frame_count + 1))
        fractions, indices = np.modf(positions.clip(0, len(self._rois) - 1))
        stack = np.concatenate([self._rois[indices.astype(int)], self._mean[None]], dtype="f4")
        if fractions.any():
            next_rois = self._rois.take(indices.astype(int) + 1, axis=0, mode="clip")
            stack[:-1] += fractions.astype("f4")[:, None, None] * (next_rois - stack[:-1])
        vertical = build_resampling_matrix(stack.shape[1], self._height, view.zoom_y, view.shift_y)
        horizontal = build_resampling_matrix(stack.shape[2], self._width, view.zoom_x, view.shift_x)
        gain = view.gain / self._contrast
        stack = (gain * vertical) @ (stack @ horizontal.T)
        stack -= gain * self._mean.mean()
        deltas = np.diff(stack[:-1], axis=0)
        inputs = np.empty((frame_count, CHANNELS, self._height, self._width), np.float32)
        inputs[:, 0] = stack[1:-2]
        np.multiply(stack[1:-2] - stack[-1], 2, out=inputs[:, 1])
        np.multiply(deltas[:-1], 3, out=inputs[:, 2])
        np.multiply(deltas[1:], 3, out=inputs[:, 3])
        return inputs


def build_resampling_matrix(
    source_size: int, target_size: int, zoom: float, shift: float
) -> np.ndarray:
    """Return antialiased linear interpolation weights of shape (target_size, source_size)."""
    step = source_size / target_size / zoom
    offsets = np.arange(target_size) - (target_size - 1) / 2 + shift
    positions = offsets * step + (source_size - 1) / 2
    distances = np.abs(positions.clip(0, source_size - 1)[:, None] - np.arange(source_size))
    weights = np.maximum(1 - distances / max(abs(step), 1), 0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
