"""Dense pyramidal Lucas-Kanade optical flow in the ROI, reduced to the median of each block."""

import numpy as np
from pydantic import Field

from vsr_htk.features.arrays import Arrays
from vsr_htk.features.extractors.base import (
    Extractor,
    ExtractorSettings,
    create_normalise_field,
    create_orders_field,
)
from vsr_htk.features.inputs.resampling import SegmentInputs
from vsr_htk.features.transforms.deltas import DeltaOrders
from vsr_htk.features.transforms.normalisation import Normalisation

# In squared grey levels per pixel. It suppresses spurious motion in textureless windows.
_RIDGE_PENALTY = 0.5


class FlowSettings(ExtractorSettings):
    normalise: Normalisation = create_normalise_field("none")
    orders: DeltaOrders = create_orders_field(0, 1)
    rows: int = Field(
        default=2, ge=1, le=8, description="Rows of blocks. Each block gives its median flow."
    )
    columns: int = Field(default=4, ge=1, le=8, description="Columns of blocks.")
    window: int = Field(
        default=7, ge=3, le=31, description="Side of the Lucas-Kanade window, in pixels."
    )


class FlowExtractor(Extractor[FlowSettings]):
    settings_class = FlowSettings
    description = "The optical flow in the ROI."

    @property
    def dimension(self) -> int:
        return 2 * self.settings.rows * self.settings.columns

    def extract(self, inputs: SegmentInputs, arrays: Arrays) -> np.ndarray:
        return compute_block_flow(inputs.rois, self.settings)


def compute_block_flow(images: np.ndarray, settings: FlowSettings) -> np.ndarray:
    """Map (frame_count, height, width) to (frame_count, 2 * rows * columns).

    Blocks are in row-major order. Each gives its x and y displacement, in pixels, since the
    previous frame. The first frame's displacements are zero.
    """
    fields = np.zeros((len(images), 2, *images.shape[1:]), np.float32)
    for index in range(1, len(images)):
        flow = _compute_dense_flow(images[index - 1], images[index], settings.window)
        fields[index] = flow.transpose(2, 0, 1)
    medians = [
        _compute_median(block.reshape(len(images), 2, -1))
        for block_row in np.array_split(fields, settings.rows, axis=2)
        for block in np.array_split(block_row, settings.columns, axis=3)
    ]
    return np.hstack(medians)


def _compute_dense_flow(previous: np.ndarray, current: np.ndarray, window: int) -> np.ndarray:
    """Return displacements of shape (height, width, 2), solved at half size and then refined."""
    import cv2

    coarse_flow = _solve_lucas_kanade(cv2.pyrDown(previous), cv2.pyrDown(current), window)
    height, width = previous.shape
    flow = 2 * cv2.resize(coarse_flow, (width, height))
    positions = np.array(flow, np.float32)
    positions[..., 0] += np.arange(width, dtype=np.float32)
    positions[..., 1] += np.arange(height, dtype=np.float32)[:, None]
    x, y = cv2.split(positions)
    warped = cv2.remap(current, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return flow + _solve_lucas_kanade(previous, warped, window)


def _solve_lucas_kanade(previous: np.ndarray, current: np.ndarray, window: int) -> np.ndarray:
    """Return the least-squares displacement of the window around each pixel."""
    import cv2

    total, difference = previous + current, previous - current
    x = cv2.Sobel(total, -1, 1, 0, ksize=1, scale=0.25, borderType=cv2.BORDER_REPLICATE)
    y = cv2.Sobel(total, -1, 0, 1, ksize=1, scale=0.25, borderType=cv2.BORDER_REPLICATE)
    xx, xy, yy, xt, yt = (
        np.asarray(cv2.blur(np.multiply(a, b), (window, window)), np.float32)
        for a, b in ((x, x), (x, y), (y, y), (x, difference), (y, difference))
    )
    xx += _RIDGE_PENALTY
    yy += _RIDGE_PENALTY
    determinant = xx * yy - xy * xy
    return cv2.merge([(yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant])


def _compute_median(values: np.ndarray) -> np.ndarray:
    """Reduce the last axis. At these sizes, sorting is several times faster than `np.median`."""
    sorted_values, count = np.sort(values), values.shape[-1]
    return (sorted_values[..., (count - 1) // 2] + sorted_values[..., count // 2]) / 2
