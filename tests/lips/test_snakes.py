"""Table 4.1 of Ramage 2013, row by row. Within a comparison all snakes share their coefficients."""

import numpy as np
import pytest

from support import lip_scenes as scenes
from vsr_htk.lips.contours import make_ellipse, resample_contour
from vsr_htk.lips.forces import compute_image_force
from vsr_htk.lips.settings import SnakeSettings
from vsr_htk.lips.snakes import Snake, build_step_matrix

KINDS = ("traditional", "wrapping", "pinching")
SEEDS = range(6)
MAX_FIT_ERROR = 2.5  # pixels


def fit_scene(scene, **settings):
    settings = SnakeSettings(**{"iterations": 1500, "tolerance": 0.002, **settings})
    return Snake(settings).fit(compute_image_force(scene.lip_map, settings), scene.initial_contour)


def compute_distances(outline, contour):
    """Return the distance from each point of `outline` to `contour`."""
    return np.linalg.norm(outline[:, None] - resample_contour(contour, 300, 0.0), axis=2).min(
        axis=1
    )


def fits_lips(scene, **settings):
    contour = fit_scene(scene, **settings).contour
    return (
        max(
            compute_distances(scene.lips, contour).max(),
            compute_distances(contour, scene.lips).max(),
        )
        < MAX_FIT_ERROR
    )


def make_variants(make_scene):
    return [make_scene(np.random.default_rng(seed)) for seed in SEEDS]


def count_successes(make_scene, **settings):
    return [
        sum(fits_lips(scene, kind=kind, **settings) for scene in make_variants(make_scene))
        for kind in KINDS
    ]


def count_iterations(make_scene, kind):
    return sum(fit_scene(scene, kind=kind).iteration_count for scene in make_variants(make_scene))


def test_every_snake_converges_from_favourable_start():
    assert count_successes(scenes.make_favourable_scene) == [6, 6, 6]


def test_poor_start_requires_wrapping():
    assert count_successes(scenes.make_poor_start_scene, tension=0.5) == [0, 6, 6]


def test_very_poor_start_requires_pinching_and_cutting():
    assert count_successes(scenes.make_very_poor_start_scene) == [0, 0, 6]


def test_traditional_snake_fails_in_strong_noise_at_any_tension():
    counts = [
        count_successes(scenes.make_strong_noise_scene, tension=tension)
        for tension in (0.2, 1.0, 1.3)
    ]
    traditional, wrapping, pinching = np.sum(counts, axis=0)
    assert traditional == 0
    assert len(counts) * len(SEEDS) / 2 < wrapping < pinching


def test_high_tension_traditional_snake_converges_on_noise_and_often_collapses():
    collapse_count = 0
    for scene in make_variants(scenes.make_strong_noise_scene):
        contour = fit_scene(scene, kind="traditional", tension=1.3).contour
        assert contour[:, 1].min() < scene.lips[:, 1].min() - 5
        collapse_count += np.ptp(contour[:, 0]) < np.ptp(scene.lips[:, 0]) / 2
    assert collapse_count >= 2


def test_only_cutting_separates_two_enclosed_regions():
    assert count_successes(scenes.make_two_region_scene) == [0, 0, 6]
    assert all(
        fit_scene(scene).cut_count > 0 for scene in make_variants(scenes.make_two_region_scene)
    )


def test_wrapping_snake_follows_both_regions_and_traditional_snake_bridges_them():
    for scene in make_variants(scenes.make_two_region_scene):
        traditional, wrapping = (fit_scene(scene, kind=kind).contour for kind in KINDS[:2])
        assert wrapping[:, 1].min() < scene.lips[:, 1].min() - 12
        assert (
            compute_distances(scene.lips, wrapping).max()
            < 4
            < compute_distances(scene.lips, traditional).max()
        )


def test_each_improvement_takes_fewer_iterations():
    assert count_iterations(scenes.make_favourable_scene, "wrapping") < count_iterations(
        scenes.make_favourable_scene, "traditional"
    )
    assert count_iterations(scenes.make_poor_start_scene, "pinching") < count_iterations(
        scenes.make_poor_start_scene, "wrapping"
    )


def test_pinching_moves_only_pinch_points():
    # A dumbbell shape whose neck, 4 pixels wide, is within the pinch distance.
    outline = make_ellipse((55, 55), (45, 20))
    outline[:, 1] = 55 + (outline[:, 1] - 55) * (0.1 + np.abs(outline[:, 0] - 55) / 45)
    scene = scenes.Scene(scenes.draw_lip_map(), outline, outline)
    settings = {"tension": 0, "rigidity": 0, "iterations": 1, "pinch_every": 4}
    step = fit_scene(scene, **settings).contour - resample_contour(outline, 64, 0.0)
    assert np.flatnonzero(np.abs(step).max(axis=1) > 0.01).tolist() == [16, 48]
    assert step[16, 1] == pytest.approx(SnakeSettings().pinch_force, abs=0.01)


def test_default_tolerance_allows_cuts_before_convergence():
    defaults = SnakeSettings().model_dump()
    assert (
        sum(fits_lips(scene, **defaults) for scene in make_variants(scenes.make_two_region_scene))
        >= 4
    )


@pytest.mark.parametrize("force", ["gradient", "gaussian", "gvf"])
def test_snake_converges_on_lips_under_every_force(force):
    assert all(
        fits_lips(scene, force=force) for scene in make_variants(scenes.make_favourable_scene)[:2]
    )


def test_step_matrix_is_pentadiagonal_and_cyclic():
    matrix = build_step_matrix(SnakeSettings(points=16, tension=1, rigidity=10, gamma=100))
    assert matrix[0].tolist() == [162, -41, 10, *[0] * 11, 10, -41]
    assert np.array_equal(matrix[5], np.roll(matrix[0], 5))


def test_gamma_changes_step_size_but_not_final_contour():
    scene = make_variants(scenes.make_favourable_scene)[0]
    fast, slow = fit_scene(scene, gamma=1), fit_scene(scene, gamma=3)
    assert slow.iteration_count > fast.iteration_count
    assert compute_distances(slow.contour, fast.contour).max() < 0.3
