import numpy as np
import pytest

from vsr_htk.lips.colour import compute_pixel_features
from vsr_htk.lips.labels import LIP, SKIN, UNLABELLED, LabelledImage
from vsr_htk.lips.rprop import apply_rprop_step, sample_pixels, train_colour_network
from vsr_htk.lips.settings import ColourSettings
from vsr_htk.utils.errors import VsrError

FAST_SETTINGS = ColourSettings(epochs=40, pixels=3000)


def make_labelled_image(seed=0):
    """Return noisy lips on skin, with unlabelled teeth."""
    labels = np.full((72, 96), SKIN, np.int8)
    labels[25:48, 22:74] = LIP
    labels[33:39, 30:66] = UNLABELLED
    colours = np.array([[240, 240, 235], [185, 115, 115], [200, 150, 125]])
    noise = np.random.default_rng(seed).normal(0, 4, (72, 96, 3))
    return LabelledImage((colours[labels] + noise).clip(0, 255).astype(np.uint8), labels)


def test_inputs_follow_equation_3_1_scaled_to_plus_and_minus_one():
    y, cb, cr = 124.2, 86.05, 181.935  # of RGB (200, 100, 50), by hand
    expected = [2 * y / 255 - 1, 2 * (cb - 14) / 226 - 1, 2 * (cr - 14) / 226 - 1]
    inputs = compute_pixel_features(np.full((4, 4, 3), (200, 100, 50), np.uint8), 5, 2.0)
    assert inputs[:, 0] == pytest.approx(expected * 5, abs=1e-4)


def test_neighbours_are_blurred_and_lie_five_pixels_above_below_left_and_right():
    image = np.zeros((31, 31, 3), np.uint8)
    image[15, 15] = 255
    luma = compute_pixel_features(image, 5, 1.0)[::3]
    brightest = [divmod(int(plane.argmax()), 31) for plane in luma]
    assert brightest == [(15, 15), (20, 15), (10, 15), (15, 20), (15, 10)]
    assert luma[0].max() == pytest.approx(1) and luma[1:].max() < -0.5


def test_rprop_increases_step_for_constant_sign_and_halves_it_on_sign_change():
    weight, step, sign = np.zeros(1), np.ones(1), np.zeros(1)
    trajectory = []
    for gradient in (1e-9, 50, -3, -3):
        apply_rprop_step(weight, np.array([gradient]), step, sign)
        trajectory.append(weight[0])
    assert trajectory == pytest.approx([-1, -2.2, -2.2, -1.6])


def test_trained_15_9_1_tanh_network_separates_lips_from_skin():
    pixels = sample_pixels([make_labelled_image()], FAST_SETTINGS)
    network, errors = train_colour_network(pixels, FAST_SETTINGS)
    weights = [network.arrays[f"layer{index}.weights"] for index in range(3)]
    assert [matrix.shape for matrix in weights] == [(15, 15), (15, 9), (9, 1)]
    activations = pixels.inputs.T
    for index, matrix in enumerate(weights):
        activations = np.tanh(activations @ matrix + network.arrays[f"layer{index}.bias"])
    assert network.predict_pixels(pixels.inputs) == pytest.approx(activations[:, 0], abs=2e-3)
    assert np.mean((activations[:, 0] - pixels.targets) ** 2) == pytest.approx(errors[-1], abs=1e-4)
    assert len(errors) == 41 and errors[-1] < 0.02 < errors[0]
    image, labels = make_labelled_image(seed=1)
    lip_map = network.predict_maps(image[None])[0, 0]
    assert lip_map[labels == LIP].mean() > 0.95 and lip_map[labels == SKIN].mean() < 0.05


def test_training_is_repeatable():
    first, second = (
        train_colour_network(
            sample_pixels([make_labelled_image()], FAST_SETTINGS), FAST_SETTINGS
        ).network
        for _ in range(2)
    )
    assert all(np.array_equal(first.arrays[name], second.arrays[name]) for name in first.arrays)


def test_unlabelled_pixels_are_not_sampled():
    pixels = sample_pixels([make_labelled_image()], ColourSettings())
    assert len(pixels.targets) == 72 * 96 - 6 * 36
    assert pixels.inputs[0].max() < 0.6


@pytest.mark.parametrize(
    "examples", [[], [LabelledImage(make_labelled_image().image, np.full((72, 96), SKIN))]]
)
def test_training_without_lip_pixels_raises_error(examples):
    with pytest.raises(VsrError, match="no lips"):
        sample_pixels(examples, FAST_SETTINGS)
