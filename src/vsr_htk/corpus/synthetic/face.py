"""Render a face without its mouth.

Lengths are in face units: the eyes are one unit apart, at y = 0, and y points down.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

WIDTH, HEIGHT = 160, 192
PIXELS_PER_UNIT = 46.0
ORIGIN = np.array([WIDTH / 2, 76.0])
OVERSAMPLING = 3

# RGB, in an order that gives even two speakers a light and a dark face.
_SKIN_TONES = np.array(
    [(236, 194, 170), (122, 82, 60), (204, 152, 114), (158, 108, 76), (222, 178, 140), (96, 64, 50)]
)
_LIP_TINT = np.array([0.86, 0.60, 0.70])


@dataclass(frozen=True)
class Face:
    """An oversampled (height, width, 3) RGB image, with the colour and scale of its mouth."""

    image: np.ndarray
    lip_colour: np.ndarray
    mouth_size: float


@lru_cache(maxsize=4)
def draw_face(seed: int, speaker_number: int) -> Face:
    generator = np.random.default_rng([seed, speaker_number])
    skin = _SKIN_TONES[(speaker_number - 1) % len(_SKIN_TONES)] * generator.uniform(0.97, 1.03, 3)
    hair = np.array([44, 32, 26]) * generator.uniform(0.6, 1.2)
    canvas = _Canvas(generator.uniform(150, 200, 3))
    _draw_head(canvas, skin, hair, half_width=generator.uniform(1.04, 1.12))
    for side in (-1, 1):
        _draw_eye(canvas, skin, hair, side)
    _draw_nose(canvas, skin)
    # Skin texture provides image gradients for trackers and optical flow.
    texture = cv2.resize(generator.normal(1, 0.02, (HEIGHT // 2, WIDTH // 2)), canvas.size)
    image = np.clip(canvas.pixels * texture[..., None], 0, 255).astype(np.uint8)
    return Face(image, skin * _LIP_TINT, generator.uniform(0.96, 1.04))


def convert_to_pixels(points: np.ndarray) -> np.ndarray:
    """Convert (..., 2) `points` from face units to pixel coordinates in `Face.image`."""
    return (points * PIXELS_PER_UNIT + ORIGIN + 0.5) * OVERSAMPLING - 0.5


class _Canvas:
    def __init__(self, background: np.ndarray) -> None:
        self.size = (WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING)
        self.pixels = np.full((*self.size[::-1], 3), background, np.float32)

    def draw_ellipse(
        self,
        colour: np.ndarray,
        centre: tuple[float, float],
        radii: tuple[float, float],
        softness: float = 0.01,
    ) -> None:
        """Blend in an ellipse whose edge fades over about `softness` face units on each side."""
        extent = np.array(radii) * (1 + softness / min(radii))
        corners = convert_to_pixels(np.array([centre - extent, centre + extent]))
        (left, top), (right, bottom) = np.clip(corners, 0, self.size).astype(int)
        pixel_centre, scale = convert_to_pixels(np.array(centre)), PIXELS_PER_UNIT * OVERSAMPLING
        x = (np.arange(left, right, dtype=np.float32) - float(pixel_centre[0])) / (scale * radii[0])
        y = (np.arange(top, bottom, dtype=np.float32) - float(pixel_centre[1])) / (scale * radii[1])
        depth = (1 - np.hypot(x, y[:, None])) * min(radii)
        alpha = np.clip(0.5 + depth / (2 * softness), 0, 1)[..., None]
        patch = self.pixels[top:bottom, left:right]
        patch += alpha * (colour.astype(np.float32) - patch)


def _draw_head(canvas: _Canvas, skin: np.ndarray, hair: np.ndarray, half_width: float) -> None:
    canvas.draw_ellipse(np.array([60, 70, 96]), (0, 3.1), (2.0, 0.95))
    canvas.draw_ellipse(skin * 0.66, (0, 1.7), (0.76, 0.85), 0.03)
    canvas.draw_ellipse(hair, (0, -0.35), (half_width + 0.14, 1.25), 0.03)
    for side in (-1, 1):
        canvas.draw_ellipse(skin * 0.78, (side * (half_width + 0.02), 0.3), (0.12, 0.3), 0.02)
    canvas.draw_ellipse(skin * 0.84, (0, 0.36), (half_width, 1.5), 0.02)
    canvas.draw_ellipse(skin, (0, 0.34), (half_width - 0.17, 1.33), 0.15)
    canvas.draw_ellipse(skin * 1.06, (0, -0.58), (0.42, 0.22), 0.14)
    for side in (-1, 1):
        canvas.draw_ellipse(skin * 1.06, (side * 0.56, 0.48), (0.22, 0.2), 0.16)
    canvas.draw_ellipse(skin * 0.88, (0, 1.46), (0.26, 0.06), 0.06)


def _draw_eye(canvas: _Canvas, skin: np.ndarray, hair: np.ndarray, side: int) -> None:
    x = side * 0.5
    canvas.draw_ellipse(skin * 0.7, (x - side * 0.03, -0.04), (0.33, 0.19), 0.1)
    canvas.draw_ellipse(hair, (x + side * 0.03, -0.28), (0.31, 0.055), 0.03)
    canvas.draw_ellipse(hair, (x, -0.015), (0.225, 0.085), 0.02)
    canvas.draw_ellipse(skin * 0.4 + 115, (x, 0.008), (0.19, 0.066))
    canvas.draw_ellipse(hair * 1.3, (x, 0), (0.092, 0.08))
    canvas.draw_ellipse(hair * 0.4, (x, 0), (0.04, 0.04))


def _draw_nose(canvas: _Canvas, skin: np.ndarray) -> None:
    canvas.draw_ellipse(skin * 0.86, (0, 0.36), (0.19, 0.3), 0.07)
    canvas.draw_ellipse(skin * 0.7, (0, 0.64), (0.32, 0.13), 0.05)
    canvas.draw_ellipse(skin * 0.95, (0, 0.58), (0.26, 0.1), 0.03)
    canvas.draw_ellipse(skin * 1.08, (0, 0.3), (0.085, 0.36), 0.06)
    canvas.draw_ellipse(skin * 1.05, (0, 0.56), (0.12, 0.1), 0.05)
    for side in (-1, 1):
        canvas.draw_ellipse(skin * 0.25, (side * 0.15, 0.68), (0.075, 0.042), 0.02)
