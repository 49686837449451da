"""Training of the colour network by resilient back-propagation (Ramage 2013, section 3.4)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vsr_htk.lips.colour import INPUT_COUNT, ColourNetwork, compute_pixel_features
from vsr_htk.lips.labels import LIP, SKIN, UNLABELLED, LabelledImage
from vsr_htk.lips.settings import ColourSettings
from vsr_htk.nn.tensorflow_loader import load_tensorflow
from vsr_htk.utils.errors import VsrError

# Riedmiller and Braun's constants.
_STEP_INCREASE, _STEP_DECREASE = 1.2, 0.5
_INITIAL_STEP, _MIN_STEP, _MAX_STEP = 0.1, 1e-6, 50.0


class PixelDataset(NamedTuple):
    inputs: np.ndarray  # (15, pixel_count)
    targets: np.ndarray  # (pixel_count,), LIP or SKIN


class TrainingResult(NamedTuple):
    network: ColourNetwork
    errors: list[float]  # mean squared error before the first epoch and after each


def sample_pixels(examples: Sequence[LabelledImage], settings: ColourSettings) -> PixelDataset:
    """Draw the same number of labelled pixels at random from each example."""
    rng = np.random.default_rng(settings.seed)
    inputs, targets = [], []
    for image, labels in examples:
        labelled_indices = np.flatnonzero(labels != UNLABELLED)
        indices = rng.permutation(labelled_indices)[: max(1, settings.pixels // len(examples))]
        inputs.append(compute_pixel_features(image, settings.offset, settings.blur)[:, indices])
        targets.append(labels.ravel()[indices])
    if not all(any(label in part for part in targets) for label in (LIP, SKIN)):
        raise VsrError("The colour network cannot be trained: the images have no lips, or no skin.")
    return PixelDataset(np.hstack(inputs), np.concatenate(targets).astype(np.float32))


def train_colour_network(pixels: PixelDataset, settings: ColourSettings) -> TrainingResult:
    """Train with one batch per epoch, since RPROP uses the sign of the full gradient."""
    tf = load_tensorflow()
    # Skin and lips occupy a small part of the input range. Training on whitened inputs and folding
    # the whitening into the first layer gives the same architecture in far fewer epochs.
    mean, whitening = _compute_whitening(pixels.inputs)
    inputs = tf.constant((pixels.inputs.T - mean) @ whitening, tf.float32)
    targets = tf.constant(pixels.targets[:, None])
    parameters = _initialise_parameters(settings)
    steps = [np.full_like(parameter, _INITIAL_STEP) for parameter in parameters]
    signs = [np.zeros_like(parameter) for parameter in parameters]
    errors = []
    for epoch in range(settings.epochs + 1):
        error, gradients = _compute_error_and_gradients(tf, parameters, inputs, targets)
        errors.append(error)
        if epoch < settings.epochs:
            for state in zip(parameters, gradients, steps, signs, strict=True):
                apply_rprop_step(*state)
    parameters[0] = (whitening @ parameters[0]).astype(np.float32)
    parameters[1] = (parameters[1] - mean @ parameters[0]).astype(np.float32)
    arrays = {"offset": np.array(settings.offset), "blur": np.array(settings.blur)}
    for index, parameter in enumerate(parameters):
        arrays[f"layer{index // 2}.{'bias' if index % 2 else 'weights'}"] = parameter
    return TrainingResult(ColourNetwork(arrays), errors)


def apply_rprop_step(
    parameter: np.ndarray, gradient: np.ndarray, step: np.ndarray, previous_sign: np.ndarray
) -> None:
    """Update all arguments but `gradient` in place.

    A weight whose gradient changed sign is not updated in this epoch.
    """
    sign = np.sign(gradient)
    agreement = sign * previous_sign
    step *= np.select([agreement > 0, agreement < 0], [_STEP_INCREASE, _STEP_DECREASE], 1)
    np.clip(step, _MIN_STEP, _MAX_STEP, out=step)
    previous_sign[...] = np.where(agreement < 0, 0, sign)
    parameter -= previous_sign * step


def _compute_error_and_gradients(
    tf: Any, parameters: list[np.ndarray], inputs: Any, targets: Any
) -> tuple[float, list[np.ndarray]]:
    tensors = [tf.constant(parameter) for parameter in parameters]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        for weights, bias in zip(tensors[::2], tensors[1::2], strict=True):
            inputs = tf.tanh(tf.nn.bias_add(inputs @ weights, bias))
        error = tf.reduce_mean(tf.square(inputs - targets))
    return float(error), [gradient.numpy() for gradient in tape.gradient(error, tensors)]


def _compute_whitening(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the ZCA whitening matrix of `inputs` (15, pixel_count)."""
    variances, axes = np.linalg.eigh(np.cov(inputs))
    return inputs.mean(axis=1, dtype=float), axes / np.sqrt(variances + 1e-4) @ axes.T


def _initialise_parameters(settings: ColourSettings) -> list[np.ndarray]:
    rng = np.random.default_rng(settings.seed)
    parameters = []
    for input_count, output_count in pairwise([INPUT_COUNT, *settings.hidden, 1]):
        parameters += [
            rng.normal(0, input_count**-0.5, (input_count, output_count)),
            np.zeros(output_count),
        ]
    return [parameter.astype(np.float32) for parameter in parameters]
