import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dctn

from vsr_htk.features.extractors.dct import compute_dct, compute_zigzag_indices
from vsr_htk.features.extractors.flow import FlowSettings, compute_block_flow
from vsr_htk.features.extractors.shape import compute_shape_vectors, standardise_contours
from vsr_htk.features.inputs.resampling import convert_to_head_coordinates
from vsr_htk.features.transforms.projection import fit_pca


def test_zigzag_order_matches_jpeg():
    flat_indices = compute_zigzag_indices(8, 8) @ [8, 1]
    assert flat_indices[:12].tolist() == [0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25]


@given(st.integers(8, 40), st.integers(8, 40), st.integers(1, 63))
def test_dct_matches_scipy_without_the_dc_term(height, width, coefficient_count):
    image = np.random.default_rng(coefficient_count).random((height, width), np.float32)
    indices = compute_zigzag_indices(height, width)[1 : coefficient_count + 1]
    expected = dctn(image, norm="ortho")[tuple(indices.T)]
    assert compute_dct(image[None], coefficient_count)[0] == pytest.approx(expected, abs=1e-4)


def create_texture(x=0.0, y=0.0):
    """Return a 64x40 random texture, translated by (x, y) pixels."""
    noise = np.random.default_rng(0).normal(0, 300, (80, 100)).astype(np.float32)
    translation = np.array([[1, 0, x - 20], [0, 1, y - 20]], float)
    return cv2.warpAffine(cv2.GaussianBlur(noise, (0, 0), 2.5), translation, (64, 40)) + 128


@given(st.floats(-2.5, 2.5), st.floats(-2.5, 2.5))
def test_flow_recovers_a_known_translation(x, y):
    flow = compute_block_flow(np.array([create_texture(), create_texture(x, y)]), FlowSettings())
    assert not flow[0].any()
    assert flow[1].reshape(8, 2) == pytest.approx(np.tile([x, y], (8, 1)), abs=0.2)


def test_flow_is_nonzero_only_in_the_blocks_that_moved():
    second_image = np.vstack([create_texture()[:20], create_texture(0, 1)[20:]])
    flow = compute_block_flow(np.array([create_texture(), second_image]), FlowSettings())
    assert flow[1, 1::2] == pytest.approx([0] * 4 + [1] * 4, abs=0.1)


def test_shape_vectors_have_the_size_and_then_translation_and_scale_invariant_components(rng):
    angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    radii = rng.uniform([10, 2], [20, 9], (40, 1, 1, 2))
    contours = radii * np.column_stack([np.cos(angles + 0.01), np.sin(angles + 0.01)])
    pca = fit_pca(standardise_contours(contours, None), 2)
    vectors = compute_shape_vectors(contours, pca, None)
    assert vectors[:, :2] == pytest.approx(2 * radii[:, 0, 0], rel=1e-3)
    transformed = compute_shape_vectors(3 * contours + 50, pca, None)
    assert transformed[:, 2:] == pytest.approx(vectors[:, 2:])


def test_head_coordinates_remove_the_pose():
    point = np.array([100.0, 50 + 20]).reshape(1, 1, 1, 2)
    poses = np.array([[100, 50, 40, np.pi / 2]])
    assert convert_to_head_coordinates(point, poses).ravel() == pytest.approx([0.5, 0])
