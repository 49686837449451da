"""Training of one tandem network with Keras, from random or from pretrained weights."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from vsr_htk.nn.batches import Augmentation, Batch, TrainingExample, generate_batches
from vsr_htk.nn.definitions import build_tandem, get_arrays, set_arrays
from vsr_htk.nn.settings import MIN_WINDOW_LENGTH, TandemSettings
from vsr_htk.nn.tandem import read_pretrained_arrays
from vsr_htk.nn.tensorflow_loader import load_keras, load_tensorflow
from vsr_htk.nn.training import FlattenedOptimiser, initialise_kernels

tf, keras = load_tensorflow(), load_keras()

_LABEL_SMOOTHING = 0.05
_OUTPUT_LAYER_BATCH_COUNT = 20


class Hyperparameters(NamedTuple):
    window_length: int  # in frames
    learning_rate: float  # at its peak
    warmup_steps: int
    weight_decay: float
    dropout_rate: float
    augmentation: Augmentation


_FROM_SCRATCH = Hyperparameters(32, 0.008, 50, 0.2, 0.25, Augmentation(0.025, 0.4))
_FINE_TUNING = Hyperparameters(48, 0.008, 10, 0.2, 0.15, Augmentation(0.04, 0.8))


def train_network(
    examples: Sequence[TrainingExample],
    class_count: int,
    settings: TandemSettings,
    network_index: int,
) -> dict[str, np.ndarray]:
    """Return the arrays of one ensemble member. The same arguments give the same weights."""
    rng = np.random.default_rng([settings.seed, network_index])
    parameters = _FINE_TUNING if settings.pretrained else _FROM_SCRATCH
    median_length = int(np.median([len(example.classes) for example in examples]))
    window_length = min(settings.window or parameters.window_length, median_length)
    window_length = max(window_length, MIN_WINDOW_LENGTH)
    model = build_tandem(
        settings.architecture,
        class_count,
        window_length,
        parameters.dropout_rate,
        dropout_seed=int(rng.integers(2**31)),
    )
    augmentation = parameters.augmentation if settings.augment else None
    batches = generate_batches(examples, window_length, augmentation, rng, settings.mixup)
    if settings.pretrained:
        _load_pretrained_weights(
            model, islice(batches, min(_OUTPUT_LAYER_BATCH_COUNT, settings.steps))
        )
    else:
        initialise_kernels(model, rng, uses_he_scale=lambda layer: layer.strides[0] > 1)

    def compute_logits(inputs: Any) -> Any:
        return tf.reshape(model(inputs, training=True), (-1, class_count))

    minimise_cross_entropy(
        compute_logits, model.trainable_variables, batches, settings.steps, parameters
    )
    return get_arrays(model)


def minimise_cross_entropy(
    compute_logits: Callable[[Any], Any],
    variables: Sequence[Any],
    batches: Iterator[Batch],
    step_count: int,
    parameters: Hyperparameters,
) -> None:
    """Update `variables`. `compute_logits` maps a batch's inputs to (row_count, class_count)."""
    loss = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=_LABEL_SMOOTHING)
    optimiser = FlattenedOptimiser(variables, parameters.weight_decay)

    @tf.function(autograph=False)
    def train_step(batch: Any, learning_rate: Any) -> None:
        with tf.GradientTape() as tape:
            logits = compute_logits(batch.inputs)
            first, second = (
                tf.one_hot(each, logits.shape[-1]) for each in (batch.classes, batch.second_classes)
            )
            value = loss(first + batch.second_weights[:, None] * (second - first), logits)
        optimiser.apply_gradients(tape.gradient(value, variables), learning_rate)

    for step in range(step_count):
        schedule = min((step + 1) / parameters.warmup_steps, 1 - step / step_count)
        train_step(next(batches), tf.constant(parameters.learning_rate * schedule, tf.float32))


def _load_pretrained_weights(model: Any, batches: Iterable[Batch]) -> None:
    """Load all but the output layer, which becomes a Gaussian classifier of the new classes.

    A random output layer would send large, meaningless gradients through the pretrained ones.
    """
    from sklearn.covariance import oas

    output_layer, arrays = model.get_layer("scores"), get_arrays(model)
    arrays |= {k: v for k, v in read_pretrained_arrays().items() if not k.startswith("scores.")}
    set_arrays(model, arrays)
    body = keras.Model(model.input, output_layer.input)
    pairs = [(body.predict_on_batch(batch.inputs), batch.classes) for batch in batches]
    rows, classes = map(np.concatenate, zip(*pairs, strict=True))
    rows = rows.reshape(len(classes), -1)
    membership = np.equal.outer(classes, range(output_layer.filters)).astype(np.float32)
    # One pseudo-observation at the global mean keeps rare and unseen classes finite.
    counts = membership.sum(axis=0) + 1
    means = (membership.T @ rows + rows.mean(axis=0)) / counts[:, None]
    kernel = np.linalg.solve(oas(rows)[0], (means - rows.mean(axis=0)).T)
    midpoints = (means + rows.mean(axis=0)) / 2
    bias = np.log(counts / counts.mean()) - (midpoints * kernel.T).sum(axis=1)
    output_layer.set_weights([kernel[None, None], bias])
