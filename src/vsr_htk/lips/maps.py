"""The lip map: per-pixel lip probability in an upright region around the mouth."""

import cv2
import numpy as np

from vsr_htk.lips.contours import POINT_COUNT, make_ellipse
from vsr_htk.nn.unet import SPAN
from vsr_htk.video.region import Region

# 64 pixels between the eyes approximates the scale of the VidTIMIT faces in the thesis.
MAP = Region(96, 72, SPAN)
PIXELS_PER_UNIT = MAP.width / MAP.span
CENTRE = ((MAP.width - 1) / 2, (MAP.height - 1) / 2)
DEFAULT_CONTOUR = make_ellipse(CENTRE, (0.4 * PIXELS_PER_UNIT, 0.15 * PIXELS_PER_UNIT))

_MIN_SECOND_LIP_AREA = 0.15  # as a fraction of the largest region's area
_MIN_CONFIDENT_AREA = 0.01 * PIXELS_PER_UNIT**2  # thin, closed lips have over four times as much
_MAX_UNCERTAIN_AREA = 0.25 * PIXELS_PER_UNIT**2  # fingers across the mouth have more
_MAX_LIP_GAP = 0.3 * PIXELS_PER_UNIT


def apply_sigmoid(logits: np.ndarray) -> np.ndarray:
    """Apply the logistic function in place, and return the array."""
    logits *= 0.5
    np.tanh(logits, out=logits)
    logits *= 0.5
    logits += 0.5
    return logits


def shows_lips(lip_map: np.ndarray) -> bool:
    """Return whether the segmenter's `lip_map` has a confident region with a sharp boundary."""
    confident_count = np.count_nonzero(lip_map > 0.9)
    uncertain_count = np.count_nonzero(lip_map > 0.5) - confident_count
    return bool(confident_count >= _MIN_CONFIDENT_AREA and uncertain_count <= _MAX_UNCERTAIN_AREA)


def find_lip_outline(lip_map: np.ndarray) -> np.ndarray | None:
    """Return the convex hull of the largest region above 0.5, or None if there is no region.

    The hull includes the other lip if the two are separate regions.
    """
    mask = cv2.compare(lip_map, 0.5, cv2.CMP_GT)  # type: ignore[call-overload]
    regions = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(region) for region in regions]
    if not any(areas):
        return None
    largest = regions[areas.index(max(areas))]
    lips = [
        region
        for region, area in zip(regions, areas, strict=True)
        if area >= _MIN_SECOND_LIP_AREA * max(areas) and _is_vertically_adjacent(region, largest)
    ]
    return cv2.convexHull(np.concatenate(lips))[:, 0].astype(np.float64)


def _is_vertically_adjacent(region: np.ndarray, other: np.ndarray) -> bool:
    left, top, width, height = cv2.boundingRect(region)
    other_left, other_top, other_width, other_height = cv2.boundingRect(other)
    overlap = min(left + width, other_left + other_width) - max(left, other_left)
    gap = max(top, other_top) - min(top + height, other_top + other_height)
    return overlap > other_width / 2 and gap < _MAX_LIP_GAP


def compute_inner_contour(opening: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """Return the contour of the mouth opening, given its map and the canonical `outer` contour.

    Each column's height is the sum of the map, so the contour degenerates smoothly to a line as the
    mouth closes, where a snake would have no edge to converge on.
    """
    left = int(outer[:, 0].argmin())
    x = np.linspace(outer[0, 0], outer[left, 0], POINT_COUNT // 2 + 1)
    upper, lower = outer[left::-1], np.vstack([outer[left:], outer[:1]])
    top, bottom = np.interp(x, *upper.T), np.interp(x, *lower.T)
    columns, rows = np.arange(MAP.width), np.arange(MAP.height, dtype=np.float32)
    height = np.interp(x, columns, opening.sum(axis=0))
    # Where the lips touch, their seam is assumed to lie slightly above the centre.
    seam = 0.58 * top + 0.42 * bottom
    centre = (np.interp(x, columns, rows @ opening) + 0.2 * seam) / (height + 0.2)
    above, below = (np.clip(centre + side * height / 2, top, bottom) for side in (-1, 1))
    return np.column_stack([np.r_[x, x[-2:0:-1]], np.r_[above, below[-2:0:-1]]])
