"""Fine-tuning of an ensemble on a few clips, so that fixed Gaussians classify its output better."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vsr_htk.nn.architectures import Architecture
from vsr_htk.nn.batches import Augmentation, TrainingExample, generate_batches
from vsr_htk.nn.definitions import build_tandem, get_arrays, set_arrays
from vsr_htk.nn.tandem import split_members
from vsr_htk.nn.tandem_training import Hyperparameters, minimise_cross_entropy
from vsr_htk.nn.tensorflow_loader import load_tensorflow

tf = load_tensorflow()

# Mirror images would hide the asymmetries of the speaker's mouth and lighting.
_AUGMENTATION = Augmentation(0.04, 0.8, mirror_probability=0, log_speed=0.15)
_PARAMETERS = Hyperparameters(48, 0.002, 3, 0.0, 0.3, _AUGMENTATION)
# A few clips show a speaker's appearance and articulation, but not every word, so the layers with a
# long context stay fixed.
_ADAPTED_LAYERS = ("picture", "frame", "time0", "time1")


class GaussianClassifier(NamedTuple):
    """Logits are `[x, x * x, 1] @ terms`, where x is `ensemble_logits @ basis + offset`."""

    basis: np.ndarray  # (network_class_count, dimension)
    offset: np.ndarray  # (dimension,)
    terms: np.ndarray  # (2 * dimension + 1, gaussian_count)


def adapt_ensemble(
    architecture: Architecture,
    arrays: Mapping[str, np.ndarray],
    examples: Sequence[TrainingExample],
    classifier: GaussianClassifier,
    step_count: int,
) -> dict[str, np.ndarray]:
    """Return new `arrays`, named INDEX/NAME. The classes of `examples` are Gaussians."""
    rng, class_count = np.random.default_rng(0), len(classifier.basis)
    basis, offset, terms = (tf.constant(array, tf.float32) for array in classifier)
    window_length, models = _PARAMETERS.window_length, {}
    for index, member in split_members(arrays).items():
        models[index] = build_tandem(
            architecture, class_count, window_length, _PARAMETERS.dropout_rate
        )
        set_arrays(models[index], member)

    def compute_logits(inputs: Any) -> Any:
        scores = tf.reduce_mean([model(inputs, training=True) for model in models.values()], 0)
        vectors = tf.reshape(scores, (-1, class_count)) @ basis + offset
        return tf.concat([vectors, vectors * vectors], 1) @ terms[:-1] + terms[-1]

    variables = [
        variable
        for model in models.values()
        for layer in model.layers
        if layer.name.startswith(_ADAPTED_LAYERS)
        for variable in layer.trainable_variables
    ]
    batches = generate_batches(examples, window_length, _PARAMETERS.augmentation, rng)
    minimise_cross_entropy(compute_logits, variables, batches, step_count, _PARAMETERS)
    return {
        f"{index}/{name}": array
        for index, model in models.items()
        for name, array in get_arrays(model).items()
    }
