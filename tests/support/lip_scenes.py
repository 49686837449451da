"""Synthetic lip maps after Figures 4.4 to 4.20 of Ramage 2013, each with an initial contour."""

from typing import NamedTuple

import cv2
import numpy as np

from vsr_htk.lips.contours import make_ellipse

MAP_SHAPE = (110, 110)
SUPERSAMPLING = 4


class Scene(NamedTuple):
    lip_map: np.ndarray
    initial_contour: np.ndarray
    lips: np.ndarray


def draw_lip_map(*features):
    """Return an antialiased lip map from (outline, intensity) pairs."""
    supersampled = np.zeros(
        (MAP_SHAPE[0] * SUPERSAMPLING, MAP_SHAPE[1] * SUPERSAMPLING), np.float32
    )
    for outline, intensity in features:
        cv2.fillPoly(
            supersampled,
            [np.round((outline + 0.5) * SUPERSAMPLING - 0.5).astype(np.int32)],
            intensity,
        )
    return cv2.resize(supersampled, MAP_SHAPE[::-1], interpolation=cv2.INTER_AREA)


def sample_lips(rng):
    centre = rng.uniform(-1, 1, 2) + np.array([55, 55])
    radii = rng.uniform(24, 27), rng.uniform(9.5, 11.5)
    return centre, radii, make_ellipse(centre, radii)


def make_favourable_scene(rng):
    centre, (radius_x, radius_y), lips = sample_lips(rng)
    return Scene(draw_lip_map((lips, 1)), make_ellipse(centre, (radius_x + 1, radius_y + 6)), lips)


def make_poor_start_scene(rng):
    """The initial contour follows the jaw shadow and crosses the nose shadow."""
    (x, y), (radius_x, radius_y), lips = sample_lips(rng)
    nose, jaw = (
        make_ellipse((x, y - radius_y - 11), (5, 3)),
        make_ellipse((x, y + radius_y + 14), (10, 3)),
    )
    initial_contour = make_ellipse((x, y + 1), (radius_x + 8, radius_y + 10))
    return Scene(draw_lip_map((lips, 1), (nose, 0.8), (jaw, 0.7)), initial_contour, lips)


def make_strong_noise_scene(rng):
    """The lips are faint, and the initial contour follows a strong shadow above them."""
    (x, y), (radius_x, radius_y), lips = sample_lips(rng)
    gap = rng.uniform(7, 10)
    nose = make_ellipse((x, y - radius_y - gap - 4), (rng.uniform(3.5, 5.5), 4))
    initial_contour = make_ellipse((x, y - gap / 2), (radius_x + 2, radius_y + gap / 2))
    return Scene(draw_lip_map((lips, rng.uniform(0.5, 0.7)), (nose, 1)), initial_contour, lips)


def make_two_region_scene(rng):
    """The initial contour encloses the lips and the nose shadow."""
    (x, y), (radius_x, radius_y), lips = sample_lips(rng)
    gap = rng.uniform(4.5, 6)
    nose = make_ellipse((x, y - radius_y - gap - 5), (rng.uniform(8, 10), 5))
    initial_contour = make_ellipse((x, y - gap / 2 - 5), (radius_x + 6, radius_y + gap / 2 + 8))
    return Scene(draw_lip_map((lips, 1), (nose, 1)), initial_contour, lips)


def make_very_poor_start_scene(rng):
    """The initial contour encloses both nostrils and the jaw shadow, far from the lips."""
    (x, y), (_, radius_y), lips = sample_lips(rng)
    nostrils = [(make_ellipse((x + side, y - radius_y - 9), (5, 4)), 1) for side in (-5, 5)]
    jaw = make_ellipse((x, y + radius_y + 12), (12, 4))
    return Scene(
        draw_lip_map((lips, 1), (jaw, 0.8), *nostrils),
        make_ellipse((x, y), (42, radius_y + 22)),
        lips,
    )
