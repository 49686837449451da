"""Geometry of closed contours, stored as (point_count, 2) arrays of x and y."""

import math

import cv2
import numpy as np

from vsr_htk.runtime.jit import compile_cached

POINT_COUNT = 100
_MIN_SOLIDITY = 0.93  # area of a lip contour divided by that of its convex hull
_TIP_DEPTH = 0.7  # pixels


@compile_cached()
def resample_contour(contour: np.ndarray, point_count: int, offset: float) -> np.ndarray:
    """Return evenly spaced points, starting at arc length `offset` from the first point."""
    lengths = compute_segment_lengths(contour)
    perimeter = lengths.sum() + 1e-12
    points = np.empty((point_count, 2))
    segment, segment_start = 0, 0.0
    for index in range(point_count):
        arc_length = offset + index * perimeter / point_count
        arc_length += perimeter * ((arc_length < 0) - (arc_length >= perimeter))
        if arc_length < segment_start:
            segment, segment_start = 0, 0.0
        while segment < len(contour) - 1 and segment_start + lengths[segment] < arc_length:
            segment_start += lengths[segment]
            segment += 1
        fraction = min((arc_length - segment_start) / max(lengths[segment], 1e-12), 1.0)
        next_index = segment + 1 if segment + 1 < len(contour) else 0
        for axis in range(2):
            start = contour[segment, axis]
            points[index, axis] = start + fraction * (contour[next_index, axis] - start)
    return points


@compile_cached()
def compute_segment_lengths(contour: np.ndarray) -> np.ndarray:
    """Return the distance from each point to the next."""
    lengths = np.empty(len(contour))
    for index in range(len(contour)):
        x = contour[index, 0] - contour[index - 1, 0]
        y = contour[index, 1] - contour[index - 1, 1]
        lengths[index - 1] = math.sqrt(x * x + y * y)
    return lengths


@compile_cached()
def compute_signed_area(contour: np.ndarray) -> float:
    """Return the area, positive if the contour is anticlockwise as displayed."""
    total = 0.0
    for index in range(len(contour)):
        total += contour[index, 0] * contour[index - 1, 1]
        total -= contour[index, 1] * contour[index - 1, 0]
    return total / 2


@compile_cached()
def canonicalise_contour(contour: np.ndarray) -> np.ndarray:
    """Resample to the canonical form: 100 points from the right corner, upper lip first."""
    first, direction = np.argmax(contour[:, 0]), 1 if compute_signed_area(contour) >= 0 else -1
    ordered = np.empty((len(contour), 2))
    for index in range(len(contour)):
        for axis in range(2):
            ordered[index, axis] = contour[(first + direction * index) % len(contour), axis]
    return resample_contour(ordered, POINT_COUNT, _compute_corner_offset(ordered))


@compile_cached()
def _compute_corner_offset(contour: np.ndarray) -> float:
    """Return the arc length from the first, right-most point to the centroid of the corner's tip.

    On a blunt corner the right-most point jumps between frames, which would jitter all points.
    """
    lengths = compute_segment_lengths(contour)
    total, moment = _TIP_DEPTH, 0.0
    for direction in (1, -1):
        arc_length = 0.0
        for step in range(1, len(contour) // 2):
            weight = contour[direction * step, 0] - contour[0, 0] + _TIP_DEPTH
            if weight <= 0:
                break
            arc_length += lengths[step - 1] if direction > 0 else -lengths[-step]
            total += weight
            moment += weight * arc_length
    return moment / total


@compile_cached(error_model="numpy")
def compute_normals(contour: np.ndarray) -> np.ndarray:
    """Return the unit normals of equations 4.6 and 4.7, of shape (2, point_count).

    They point outward if the signed area is positive.
    """
    point_count = len(contour)
    directions, normals = np.empty((2, point_count + 1)), np.empty((2, point_count))
    for axis in range(2):
        directions[axis, 0] = directions[axis, -1] = contour[0, axis] - contour[-1, axis]
        for index in range(point_count - 1):
            directions[axis, index + 1] = contour[index + 1, axis] - contour[index, axis]
    _normalise_columns(directions)
    for index in range(point_count):
        normals[0, index] = -(directions[1, index] + directions[1, index + 1])
        normals[1, index] = directions[0, index] + directions[0, index + 1]
    _normalise_columns(normals)
    return normals


@compile_cached(error_model="numpy")
def _normalise_columns(vectors: np.ndarray) -> None:
    """In a loop of their own, the square roots and divisions vectorise."""
    x, y = vectors[0], vectors[1]
    for index in range(len(x)):
        x[index], y[index] = normalise_vector(x[index], y[index])


@compile_cached(inline="always", error_model="numpy")
def normalise_vector(x: float, y: float) -> tuple[float, float]:
    scale = 1 / math.sqrt(x * x + y * y + 1e-18)
    return x * scale, y * scale


@compile_cached()
def dilate_contour(contour: np.ndarray, margin: float) -> np.ndarray:
    """Move every point outward by `margin` pixels along its normal."""
    margin = math.copysign(margin, compute_signed_area(contour))
    moved, normals = contour.copy(), compute_normals(contour)
    for index in range(len(contour)):
        moved[index, 0] += margin * normals[0, index]
        moved[index, 1] += margin * normals[1, index]
    return moved


@compile_cached(inline="always")
def sample_bilinear(image: np.ndarray, x: float, y: float) -> float:
    """Interpolate `image` at (x, y), replicating its edge pixels."""
    x = min(max(0.0, x), image.shape[1] - 1.001)
    y = min(max(0.0, y), image.shape[0] - 1.001)
    left, top, one = np.uint32(x), np.uint32(y), np.uint32(1)
    x, y = x - left, y - top
    upper = (1 - x) * image[top, left] + x * image[top, left + one]
    lower = (1 - x) * image[top + one, left] + x * image[top + one, left + one]
    return (1 - y) * upper + y * lower


@compile_cached()
def compute_contrast(lip_map: np.ndarray, contour: np.ndarray, margin: float) -> float:
    """Return the mean of `lip_map` at `margin` pixels inside minus outside; at most 1."""
    margin = math.copysign(margin, compute_signed_area(contour))
    total, normals = 0.0, compute_normals(contour)
    for index in range(len(contour)):
        x, y = contour[index, 0], contour[index, 1]
        normal_x, normal_y = normals[0, index], normals[1, index]
        total += sample_bilinear(lip_map, x - margin * normal_x, y - margin * normal_y)
        total -= sample_bilinear(lip_map, x + margin * normal_x, y + margin * normal_y)
    return total / len(contour)


@compile_cached()
def snap_contour(lip_map: np.ndarray, contour: np.ndarray, max_distance: int) -> np.ndarray:
    """Move a canonical contour along its normals to the 0.5 level of `lip_map`.

    Points with no crossing within `max_distance` pixels do not move.
    """
    moved, normals = contour.copy(), compute_normals(contour)
    for index in range(len(contour)):
        x, y = contour[index, 0], contour[index, 1]
        step_x, step_y = normals[0, index], normals[1, index]
        previous = sample_bilinear(lip_map, x, y) - 0.5
        if previous < 0:
            step_x, step_y = -step_x, -step_y
        for step_count in range(1, max_distance + 1):
            value = sample_bilinear(lip_map, x + step_count * step_x, y + step_count * step_y) - 0.5
            if (value < 0) != (previous < 0):
                distance = step_count - value / (value - previous)
                moved[index, 0], moved[index, 1] = x + distance * step_x, y + distance * step_y
                break
            previous = value
    return canonicalise_contour(moved)


@compile_cached()
def touches_border(contour: np.ndarray, width: int, height: int) -> bool:
    """Return whether any point is within one pixel of the image border, or beyond it."""
    inside = True
    for x, y in contour:
        inside &= 1 <= x <= width - 2 and 1 <= y <= height - 2
    return not inside


def bridge_concavities(contour: np.ndarray) -> np.ndarray:
    """Return the convex hull if the contour has entered between parted lips, else the contour."""
    hull = cv2.convexHull(contour.astype(np.float32))[:, 0].astype(np.float64)
    return (
        canonicalise_contour(hull)
        if abs(compute_signed_area(contour)) < _MIN_SOLIDITY * abs(compute_signed_area(hull))
        else contour
    )


def make_ellipse(centre: tuple[float, float], radii: tuple[float, float]) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, POINT_COUNT, endpoint=False)
    return np.column_stack([np.cos(angles), -np.sin(angles)]) * radii + centre


def compute_contour_error(reference: np.ndarray, contour: np.ndarray) -> float:
    """Return the mean distance from `reference` points to `contour`, in percent of their width."""
    segments = np.roll(contour, -1, axis=0) - contour
    offsets = reference[:, None] - contour
    fractions = (offsets * segments).sum(axis=2) / np.maximum((segments**2).sum(axis=1), 1e-12)
    distances = np.linalg.norm(offsets - fractions.clip(0, 1)[..., None] * segments, axis=2).min(
        axis=1
    )
    width = np.linalg.norm(reference[:, None] - reference, axis=2).max()
    return float(100 * distances.mean() / width)
