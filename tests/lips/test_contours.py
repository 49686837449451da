import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from vsr_htk.lips.contours import (
    bridge_concavities,
    canonicalise_contour,
    compute_contour_error,
    compute_segment_lengths,
    make_ellipse,
    snap_contour,
)
from vsr_htk.lips.maps import DEFAULT_CONTOUR, MAP, compute_inner_contour, find_lip_outline


@given(st.floats(10, 40), st.floats(8, 30), st.integers(0, 99), st.sampled_from([1, -1]))
def test_canonical_contour_is_evenly_spaced_and_anticlockwise_from_right_corner(
    radius_x, radius_y, start, direction
):
    contour = canonicalise_contour(
        np.roll(make_ellipse((50, 40), (radius_x, radius_y)), start, axis=0)[::direction].copy()
    )
    assert contour.shape == (100, 2)
    assert contour[0] == pytest.approx([50 + radius_x, 40], abs=0.01)
    assert contour[25] == pytest.approx([50, 40 - radius_y], abs=0.01)
    assert compute_segment_lengths(contour).min() > 0.95 * compute_segment_lengths(contour).max()


def test_first_point_is_stable_on_blunt_corner():
    round_mouth = canonicalise_contour(make_ellipse((0, 0), (15, 20)))
    rng = np.random.default_rng(0)
    first_points = [
        canonicalise_contour(round_mouth + rng.normal(0, 0.05, (100, 2)))[0, 1] for _ in range(50)
    ]
    assert np.ptp(first_points) < 0.6


@given(arrays(float, st.tuples(st.integers(1, 12), st.just(2)), elements=st.floats(-1e4, 1e4)))
def test_arbitrary_points_give_finite_contour(points):
    contour = snap_contour(np.eye(8, dtype=np.float32), canonicalise_contour(points), 3)
    assert np.isfinite(contour).all()


def test_snapping_finds_the_half_level_from_either_side():
    y, x = np.mgrid[:60, :60]
    cone = (0.5 + (20 - np.hypot(x - 30, y - 30)) / 10).astype(np.float32)
    contour = snap_contour(cone, make_ellipse((30, 30), (23, 17)), 6)
    assert np.hypot(*(contour - 30).T) == pytest.approx(20, abs=0.1)


def test_contour_error_is_distance_to_nearest_segment_divided_by_width():
    square = np.array([[0, 0], [50, 0], [50, 50], [0, 50]], float)
    assert compute_contour_error(np.array([[5, 1], [45, 1]]), square) == pytest.approx(2.5)


def test_outline_joins_parted_lips_and_excludes_nostril():
    lip_map = np.zeros((MAP.height, MAP.width), np.float32)
    lip_map[28:33, 25:70] = lip_map[42:50, 25:70] = lip_map[10:18, 40:50] = 1
    outline = find_lip_outline(lip_map)
    assert [*outline.min(axis=0), *outline.max(axis=0)] == [25, 28, 69, 49]
    assert find_lip_outline(lip_map * 0) is None


@pytest.mark.parametrize("row_count", [0, 1, 8])
def test_inner_contour_height_equals_opening_height(row_count):
    opening = np.zeros((MAP.height, MAP.width), np.float32)
    opening[32 : 32 + row_count, 35:60] = 1
    inner = compute_inner_contour(opening, DEFAULT_CONTOUR)
    assert inner[75, 1] - inner[25, 1] == pytest.approx(row_count)
    assert inner[[0, 50]] == pytest.approx(DEFAULT_CONTOUR[[0, 50]])


def test_concavity_between_lips_is_bridged():
    lips = make_ellipse((0, 0), (25, 12))
    concave = lips.copy()
    concave[44:57, 0] = 0
    assert bridge_concavities(lips) is lips
    assert np.hypot(*(bridge_concavities(concave) / (25, 12)).T).min() > 0.85
