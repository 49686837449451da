import numpy as np
import pytest

from vsr_htk.nn.architectures import SMALL, STEPS_PER_FRAME
from vsr_htk.nn.batches import Augmentation, TrainingExample, generate_batches
from vsr_htk.nn.roi_sequence import RoiSequence, View
from vsr_htk.nn.settings import TandemSettings
from vsr_htk.nn.tandem import TandemEnsemble


def orthogonalise_by_svd(matrix):
    """Apply Muon's five Newton-Schulz iterations to the singular values directly."""
    left, values, right = np.linalg.svd(matrix / np.linalg.norm(matrix), full_matrices=False)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    return left * values @ right


def test_optimiser_orthogonalises_kernel_updates_and_normalises_bias_updates():
    from vsr_htk.nn.training import FlattenedOptimiser, keras

    rng = np.random.default_rng(0)
    kernel, bias = (rng.standard_normal(shape, np.float32) for shape in [(3, 3, 2, 4), (4,)])
    variables = [keras.Variable(kernel), keras.Variable(bias)]
    optimiser = FlattenedOptimiser(variables, weight_decay=0.2, bias_rate_scale=0.5)
    momenta = [0, 0]
    for learning_rate in (0.1, 0.03):
        gradients = [rng.standard_normal(variable.shape, np.float32) for variable in variables]
        optimiser.apply_gradients(gradients, learning_rate)
        momenta = [0.93 * momenta[index] + gradients[index] for index in range(2)]
        kernel_step, bias_step = (gradients[index] + 0.93 * momenta[index] for index in range(2))
        kernel_step = orthogonalise_by_svd(kernel_step.reshape(-1, 4)).reshape(kernel.shape)
        kernel = kernel - learning_rate * (3 * kernel_step + 0.2 * kernel)
        bias = bias - 0.5 * learning_rate * bias_step / np.linalg.norm(bias_step)
    assert variables[0].numpy() == pytest.approx(kernel, abs=1e-5)
    assert variables[1].numpy() == pytest.approx(bias, abs=1e-5)


def test_tandem_training_depends_only_on_its_arguments():
    from vsr_htk.nn.tandem_training import train_network

    rng = np.random.default_rng(0)
    rois = rng.integers(256, size=(32, 20, 30), dtype=np.uint8)
    classes = rng.integers(7, size=(32, STEPS_PER_FRAME))
    examples = [TrainingExample(RoiSequence(rois, SMALL.input_size), classes, classes[:, 0] > 0)]
    first, other, repeated = (
        train_network(examples, 7, TandemSettings(steps=2), index) for index in (0, 1, 0)
    )
    assert all(np.array_equal(first[name], repeated[name]) for name in first)
    assert not any(np.array_equal(first[name], other[name]) for name in first)
    ensemble = TandemEnsemble(SMALL, {f"0/{name}": array for name, array in first.items()})
    assert ensemble.compute_scores(rois).shape == (32 * STEPS_PER_FRAME, 7)


@pytest.mark.parametrize("mixup", [0, 0.5, 1])
def test_mixup_blends_inputs_in_the_proportions_of_their_classes(mixup):
    rois = np.random.default_rng(0).integers(256, size=(5, 1, 20, 30), dtype=np.uint8)
    examples = [
        TrainingExample(
            RoiSequence(roi.repeat(10, axis=0), SMALL.input_size),
            np.full((10, STEPS_PER_FRAME), index),
            np.ones(10, bool),
        )
        for index, roi in enumerate(rois)
    ]
    images = np.concatenate([example.rois.compute_inputs(0, 1, View()) for example in examples])
    batch = next(generate_batches(examples, 4, None, np.random.default_rng(0), mixup))
    first, second, weights = (values[::STEPS_PER_FRAME] for values in batch[1:])
    expected = images[first] + weights[:, None, None, None] * (images[second] - images[first])
    np.testing.assert_allclose(batch.inputs, expected, atol=1e-4)
    assert np.mean(weights > 0) == pytest.approx(mixup, abs=0.15)
    assert weights.max() <= 0.5


@pytest.mark.parametrize("log_speed", [0, 0.3])
def test_classes_follow_the_frames_at_any_speed(log_speed, monkeypatch):
    monkeypatch.setattr("vsr_htk.nn.batches._LOG_GAIN_STD", 0)
    monkeypatch.setattr("vsr_htk.nn.batches._apply_masking", lambda *_: None)
    rois = np.broadcast_to(np.arange(200, dtype=np.uint8)[:, None, None], (200, 4, 4))
    classes = np.arange(200 * STEPS_PER_FRAME).reshape(200, -1)
    example = TrainingExample(RoiSequence(rois, (4, 4)), classes, np.ones(200, bool))
    augmentation = Augmentation(0, 0, log_speed=log_speed)
    batch = next(generate_batches([example], 16, augmentation, np.random.default_rng(0)))

    positions = batch.inputs[:, 0, 0, 0] * (rois.std() + 1) + rois.mean()
    class_positions = batch.classes.reshape(-1, STEPS_PER_FRAME).mean(axis=1) / 2 - 0.25
    np.testing.assert_allclose(positions, class_positions, atol=0.26)
    speeds = np.median(np.diff(positions.reshape(-1, 16)), axis=1)
    assert np.log(speeds).std() == pytest.approx(log_speed, abs=0.1)
