import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.lips.blur import gaussian_blur
from vsr_htk.lips.forces import compute_image_force
from vsr_htk.lips.settings import SnakeSettings

STEP_EDGE = np.tile(np.arange(60) >= 30, (40, 1)).astype(np.float32)


def compute_force(lip_map, kind):
    return compute_image_force(lip_map, SnakeSettings(force=kind, gvf_iterations=300))


@pytest.mark.parametrize("kind", ["gradient", "gaussian", "gvf"])
def test_forces_point_at_an_edge_from_both_sides(kind):
    x, y = compute_force(STEP_EDGE, kind)[:, 20]
    assert x[28] > 0 > x[31]
    assert np.abs(y).max() < 0.02 * np.abs(x).max()


def test_capture_range_increases_from_gradient_to_gaussian_to_gvf():
    capture_ranges = [
        (compute_force(STEP_EDGE, kind)[0, 20] > 1e-3).sum()
        for kind in ("gradient", "gaussian", "gvf")
    ]
    assert capture_ranges[0] < capture_ranges[1] < capture_ranges[2]


def test_only_gvf_points_into_concavity():
    notched = np.zeros((70, 60), np.float32)
    notched[15:60, 8:52] = 1
    notched[:40, 22:38] = 0
    assert compute_force(notched, "gvf")[1, 30, 30] > 1e-3
    assert compute_force(notched, "gaussian")[1, 30, 30] == pytest.approx(0, abs=1e-5)


@given(st.integers(1, 20), st.integers(1, 20), st.floats(0.3, 5), st.integers(0, 6))
def test_gaussian_blur_matches_opencv(height, width, sigma, border):
    image = np.random.default_rng(0).random((height, width), np.float32)
    size = 2 * int(3 * sigma + 0.5) + 1
    bordered = np.pad(image, border, mode="edge")
    expected = cv2.GaussianBlur(bordered, (size, size), sigma, borderType=cv2.BORDER_REPLICATE)
    assert np.allclose(gaussian_blur(image, sigma, border), expected, atol=1e-5)
