"""Render a mouth from viseme classes, so that all phonemes of a class look identical."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vsr_htk.corpus.synthetic.face import HEIGHT, OVERSAMPLING, WIDTH, Face, convert_to_pixels
from vsr_htk.lang.silence import SIL

CONTOUR_POINT_COUNT = 100


class MouthShape(NamedTuple):
    """Lengths in face units. The last three fields are fractions of the width or opening."""

    half_width: float
    upper_lip: float
    lower_lip: float
    opening: float
    inner_width: float
    teeth: float
    tongue: float


_TARGET_SHAPES = {
    SIL: MouthShape(0.40, 0.115, 0.15, 0.015, 0.90, 0.0, 0.0),
    "closed": MouthShape(0.44, 0.055, 0.075, 0.0, 0.95, 0.0, 0.0),
    "bitten": MouthShape(0.41, 0.115, 0.06, 0.07, 0.75, 1.0, 0.0),
    "tongue": MouthShape(0.39, 0.10, 0.13, 0.15, 0.85, 0.15, 0.7),
    "pouted": MouthShape(0.33, 0.15, 0.18, 0.13, 0.75, 0.95, 0.0),
    "open": MouthShape(0.39, 0.09, 0.12, 0.32, 0.85, 0.15, 0.1),
    "spread": MouthShape(0.50, 0.08, 0.11, 0.12, 0.90, 0.6, 0.0),
    "round": MouthShape(0.26, 0.13, 0.16, 0.13, 0.50, 0.0, 0.0),
}
_COARTICULATION_SECONDS = 0.03
_TARGET_RELATIVE_STD = 0.04
_CENTRE_Y = 1.08
_CAVITY_RGB, _TEETH_RGB, _TONGUE_RGB = (38, 14, 18), (226, 220, 206), (176, 84, 92)
_SUBPIXEL_BITS = 4
# The rows and columns of a frame that always contain the mouth.
_ROWS, _COLUMNS = slice(108, 150), slice(48, 112)
_ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)


def compute_mouth_shapes(
    classes: Sequence[str], end_times: np.ndarray, times: np.ndarray, generator: np.random.Generator
) -> list[MouthShape]:
    """Return the shape at each of `times`, blending randomly perturbed class targets.

    `end_times` gives the end of each item of `classes`. Both time arrays are in seconds.
    """
    targets = np.array([_TARGET_SHAPES[name] for name in classes])
    targets *= generator.normal(1, _TARGET_RELATIVE_STD, targets.shape)
    transition_weights = 0.5 + 0.5 * np.tanh(
        (times[:, None] - end_times[:-1]) / _COARTICULATION_SECONDS
    )
    return [
        MouthShape(*row)
        for row in (targets[0] + transition_weights @ np.diff(targets, axis=0)).tolist()
    ]


def draw_mouths(face: Face, shapes: Sequence[MouthShape]) -> tuple[np.ndarray, np.ndarray]:
    """Return an upright RGB frame and an outer lip contour, in pixels, for each shape.

    The arrays have shapes (frame_count, HEIGHT, WIDTH, 3) and (frame_count, point_count, 2).
    """
    background = cv2.resize(face.image, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    frames = np.repeat(background[None], len(shapes), axis=0)
    contours = np.empty((len(shapes), CONTOUR_POINT_COUNT, 2))
    patch_origin = np.array([_COLUMNS.start, _ROWS.start]) * OVERSAMPLING
    height, width = background[_ROWS, _COLUMNS].shape[:2]
    skin = face.image[patch_origin[1] :, patch_origin[0] :][
        : height * OVERSAMPLING, : width * OVERSAMPLING
    ]
    for index, shape in enumerate(shapes):
        outer, inner = (
            convert_to_pixels(outline * face.mouth_size + (0, _CENTRE_Y))
            for outline in _compute_outlines(shape)
        )
        patch = _draw_mouth(
            skin.copy(), outer - patch_origin, inner - patch_origin, shape, face.lip_colour
        )
        frames[index, _ROWS, _COLUMNS] = cv2.resize(
            patch, (width, height), interpolation=cv2.INTER_AREA
        )
        contours[index] = (_resample_outline(outer) + 0.5) / OVERSAMPLING - 0.5
    return frames, contours


def _compute_outlines(shape: MouthShape) -> tuple[np.ndarray, np.ndarray]:
    """Return the outer and inner lip outlines, from the image-right corner over the upper lip."""
    cosines, is_upper = np.cos(_ANGLES), np.sin(_ANGLES) > 0
    arch = np.abs(np.sin(_ANGLES)) ** 1.5
    cupids_bow = 1 - 0.22 * np.exp(-((cosines / 0.14) ** 2))
    # The jaw opens the mouth, so the upper lip rises little and the corners move down.
    gap = shape.opening * np.where(is_upper, -0.5, 0.5) * arch + 0.22 * shape.opening
    lips = np.where(is_upper, -shape.upper_lip * cupids_bow, shape.lower_lip) * arch
    x = shape.half_width * cosines
    return np.stack([x, gap + lips], 1), np.stack([x * min(shape.inner_width, 0.97), gap], 1)


def _draw_mouth(
    patch: np.ndarray,
    outer: np.ndarray,
    inner: np.ndarray,
    shape: MouthShape,
    lip_colour: np.ndarray,
) -> np.ndarray:
    def quantise_polygon(points: np.ndarray) -> list[np.ndarray]:
        return [np.rint(points * (1 << _SUBPIXEL_BITS)).astype(np.int32)]

    def fill_polygon(points: np.ndarray, colour: Sequence[float]) -> None:
        cv2.fillPoly(patch, quantise_polygon(points), colour, cv2.LINE_8, _SUBPIXEL_BITS)

    fill_polygon(outer, lip_colour.tolist())
    fill_polygon(inner, _CAVITY_RGB)
    top, bottom = inner[:, 1].min(), inner[:, 1].max()
    for colour, low, high in (
        (_TEETH_RGB, top, top + shape.teeth * (bottom - top)),
        (_TONGUE_RGB, bottom - shape.tongue * (bottom - top), bottom),
    ):
        band = inner[(inner[:, 1] >= low) & (inner[:, 1] <= high)]
        if high - low > 1 and len(band) > 2:
            fill_polygon(band, colour)
    cv2.polylines(patch, quantise_polygon(inner), True, _CAVITY_RGB, 2, cv2.LINE_8, _SUBPIXEL_BITS)
    return patch


def _resample_outline(outline: np.ndarray) -> np.ndarray:
    closed = np.vstack([outline, outline[:1]])
    lengths = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(closed, axis=0).T))])
    sample_lengths = np.arange(CONTOUR_POINT_COUNT) * (lengths[-1] / CONTOUR_POINT_COUNT)
    return np.stack([np.interp(sample_lengths, lengths, axis) for axis in closed.T], 1)
