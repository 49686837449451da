"""Weight initialisation and optimisation shared by the Keras networks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vsr_htk.nn.tensorflow_loader import load_keras

keras = load_keras()

_MOMENTUM = 0.93
_KERNEL_RATE_SCALE = 3.0


def initialise_kernels(
    model: Any, rng: np.random.Generator, uses_he_scale: Callable[[Any], bool]
) -> None:
    """Draw each kernel with variance 2 / fan_in if `uses_he_scale(layer)`, else 0.5 / fan_in."""
    for layer in model.layers:
        if isinstance(layer, keras.layers.Conv2D):
            shape = layer.kernel.shape
            variance = (2 if uses_he_scale(layer) else 0.5) / np.prod(shape[:3])
            layer.kernel.assign(rng.normal(0, np.sqrt(variance), shape))


class FlattenedOptimiser:
    """Applies `keras.optimizers.Muon` to convolution kernels and biases.

    Keras's Muon falls back to AdamW for variables that are not matrices, so it is given a
    (fan_in, output_channels) copy of each variable. A bias is a single row, for which Muon with
    no Newton-Schulz iterations is a step along the normalised momentum.
    """

    def __init__(
        self, variables: Sequence[Any], weight_decay: float, bias_rate_scale: float = 1.0
    ) -> None:
        self._variables = list(variables)
        self._matrices = [keras.Variable(_flatten(variable)) for variable in variables]
        kernel_indices = [index for index, variable in enumerate(variables) if variable.ndim > 1]
        bias_indices = [index for index, variable in enumerate(variables) if variable.ndim == 1]
        # Keras multiplies the decay by the optimiser's own, scaled, learning rate.
        kernel_decay = weight_decay / _KERNEL_RATE_SCALE
        self._groups = [
            (_build_muon(weight_decay=kernel_decay), _KERNEL_RATE_SCALE, kernel_indices),
            (_build_muon(weight_decay=None, ns_steps=0), bias_rate_scale, bias_indices),
        ]
        for optimiser, _, indices in self._groups:
            optimiser.build([self._matrices[index] for index in indices])

    def apply_gradients(self, gradients: Sequence[Any], learning_rate: Any) -> None:
        """Update the variables, given their gradients in the same order."""
        for optimiser, rate_scale, indices in self._groups:
            optimiser.learning_rate = rate_scale * learning_rate
            optimiser.apply([_flatten(gradients[index]) for index in indices])
        for variable, matrix in zip(self._variables, self._matrices, strict=True):
            variable.assign(keras.ops.reshape(matrix, variable.shape))


def _build_muon(**options: Any) -> Any:
    return keras.optimizers.Muon(momentum=_MOMENTUM, rms_rate=None, **options)


def _flatten(tensor: Any) -> Any:
    return keras.ops.reshape(tensor, (-1, tensor.shape[-1]))
