"""The segmenter's labelled training faces, and the selection of held-out people."""

import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

EYE_DISTANCE = 65.0  # between the eyes' centres, in the images of label_faces.py
HELD_OUT_PER_GROUP = {"white": 12}
DEFAULT_HELD_OUT_COUNT = 4
SUPERSAMPLING = 4
MAX_CLOSED_OPENING = 0.025  # opening height of a closed mouth, as a fraction of its width


@dataclass(frozen=True)
class Face:
    person: str
    image: np.ndarray
    distances: np.ndarray  # signed, positive inside: outer contour, opening, face; then to a corner
    corners: np.ndarray
    seam: float  # y coordinate of the centre of the opening


def read_london_labels(data_directory: Path) -> dict[str, tuple[str, np.ndarray]]:
    """Return the ethnic group and the authors' 12 outer lip points per neutral London image."""
    with (data_directory / "london/lips.csv").open(newline="") as file:
        rows = [row for row in csv.reader(file) if row[2] == "outer"]
    return {row[0]: (row[1], np.array(row[3:], float).reshape(-1, 2)) for row in rows}


def select_held_out_images(labels: dict[str, tuple[str, np.ndarray]]) -> set[str]:
    """Return the image names of the held-out people, evenly sampled from each ethnic group."""
    names: set[str] = set()
    for group in {group for group, _ in labels.values()}:
        members = sorted(name for name in labels if labels[name][0] == group)
        count = min(len(members), HELD_OUT_PER_GROUP.get(group, DEFAULT_HELD_OUT_COUNT))
        names.update(members[i * len(members) // count] for i in range(count))
    return names


def interpolate_outline(points: np.ndarray, points_per_lip: int = 40) -> np.ndarray:
    """Sample one spline through each lip's points; the two meet in sharp corners."""
    half = len(points) // 2
    lips = []
    for lip in (points[: half + 1], np.vstack([points[half:], points[:1]])):
        arc_lengths = np.r_[0, np.cumsum(np.hypot(*np.diff(lip, axis=0).T) + 1e-6)]
        spline = CubicSpline(arc_lengths, lip, bc_type="natural")
        lips.append(spline(np.linspace(0, arc_lengths[-1], points_per_lip, endpoint=False)))
    return np.vstack(lips)


def compute_mouth_width(outline: np.ndarray) -> float:
    return float(np.hypot(*(outline[len(outline) // 2] - outline[0])))


def compute_signed_distance(outline: np.ndarray, size: int) -> np.ndarray:
    """Return pixel distances (size, size) to `outline`: exact near it, approximate far away."""
    low = np.maximum(np.floor(outline.min(axis=0)).astype(int) - 6, 0)
    high = np.minimum(np.ceil(outline.max(axis=0)).astype(int) + 7, size)
    distances = _compute_polygon_distance(outline, (size, size))
    fine = _compute_polygon_distance(
        (outline - low + 0.5) * SUPERSAMPLING - 0.5, tuple((high - low)[::-1] * SUPERSAMPLING)
    )
    near = cv2.resize(fine, tuple(high - low), interpolation=cv2.INTER_LINEAR)
    # Filling a polygon includes its edge pixels, which adds half a supersampled pixel.
    distances[low[1] : high[1], low[0] : high[0]] = (near - 0.45) / SUPERSAMPLING
    return distances


def _compute_polygon_distance(outline: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, np.uint8)
    cv2.fillPoly(mask, [np.round(outline * 16).astype(np.int32)], 1, shift=4)
    inside = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    outside = cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3)
    return np.where(mask, inside - 0.5, 0.5 - outside).astype(np.float32)


def make_face(
    person: str, image: np.ndarray, outer: np.ndarray, inner: np.ndarray, jaw: np.ndarray
) -> Face:
    size = len(image)
    corners = outer[[0, len(outer) // 2]]
    top, bottom = inner[len(inner) // 4, 1], inner[3 * len(inner) // 4, 1]
    is_open = bottom - top > MAX_CLOSED_OPENING * compute_mouth_width(outer)
    rows, columns = np.mgrid[:size, :size]
    distances = [
        compute_signed_distance(outer, size),
        compute_signed_distance(inner, size) if is_open else np.full((size, size), -9),
        _compute_polygon_distance(jaw, (size, size)),
        np.min([np.hypot(columns - x, rows - y) for x, y in corners], axis=0),
    ]
    return Face(person, image, np.dstack(distances).astype(np.float32), corners, (top + bottom) / 2)


def load_faces(data_directory: Path, faces_path: Path) -> list[Face]:
    """Return the training faces, correcting MediaPipe's outer contours to the London labels."""
    stored = dict(np.load(faces_path))
    labels = read_london_labels(data_directory)
    excluded = {name[:3] for name in select_held_out_images(labels)}
    indices = [i for i, person in enumerate(stored["person"]) if person not in excluded]
    outlines = {i: interpolate_outline(stored["outer"][i]) for i in indices}
    manual_outlines = {
        i: interpolate_outline(cv2.transform(labels[source][1][None], stored["transform"][i])[0])
        for i in indices
        if (source := stored["source"][i]) in labels
    }
    bias = np.median([manual_outlines[i] - outlines[i] for i in manual_outlines], axis=0)
    return [
        make_face(
            stored["person"][i],
            stored["image"][i],
            manual_outlines.get(i, outlines[i] + bias),
            interpolate_outline(stored["inner"][i]),
            stored["jaw"][i],
        )
        for i in indices
    ]
