"""Pretrain the visual network, or a teacher for it, on the set that prepare.py writes.

    python tools/pretraining/train.py DATASET_DIRECTORY OUTPUT.npz

It resumes from OUTPUT.checkpoint.npz. OUTPUT.npz always has the latest weights, for evaluate.py.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from augmentation import mix_windows, render_inputs, sample_parameters
from dataset import Dataset, read_dataset
from networks import ARCHITECTURES, load_network
from windows import WINDOW_LENGTH, WindowSampler

from vsr_htk.nn.definitions import build_tandem, get_arrays, keras, set_arrays
from vsr_htk.nn.training import initialise_kernels

ops = keras.ops

SECONDS_PER_CHECKPOINT, WARMUP_STEPS = 60, 100
DECAY_FRACTION = 0.7  # of the steps, over which the learning rate falls linearly to 0
LABEL_SMOOTHING = 0.05
STRENGTHS = {
    "rate": 1.2,
    "splice": 0.25,
    "pose": 1.0,
    "motion": 1.0,
    "light": 1.0,
    "tone": 1.0,
    "appearance": 1.0,
    "camera": 0.8,
    "masks": 0.8,
    "mixup": 0.5,
}


class ConvolutionMuon(keras.optimizers.Muon):
    """Treats each convolution kernel as a (fan_in, output_channels) matrix."""

    def _should_use_adamw(self, variable):
        return len(variable.shape) < 2

    def zeropower_via_newtonschulz5(self, x, steps):
        update = super().zeropower_via_newtonschulz5(ops.reshape(x, (-1, x.shape[-1])), steps)
        return ops.reshape(super().lr_adjust(update), x.shape)

    def lr_adjust(self, x):
        return x


class TrapezoidSchedule(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, peak: float, step_count: int):
        self.peak, self.step_count = peak, step_count

    def __call__(self, step):
        step = ops.cast(step, "float32")
        decay = (1 - step / self.step_count) / DECAY_FRACTION
        return self.peak * ops.minimum(ops.minimum((step + 1) / WARMUP_STEPS, 1), decay)


class AugmentedNetwork(keras.Model):
    """Maps a batch's parameters to the cross-entropy of its classes and words.

    With teachers, their mean posteriors for the augmented inputs replace the labels.
    """

    def __init__(
        self, network, dataset: Dataset, images: np.ndarray, arguments: argparse.Namespace
    ):
        super().__init__(dtype="float32")
        self.network, self.word_weight = network, arguments.word_weight
        self.teachers = [load_network(path, WINDOW_LENGTH) for path in arguments.teachers]
        self.images = keras.Variable(
            images.reshape(len(images), -1), dtype="uint8", trainable=False
        )
        word_indices = np.zeros(dataset.class_count, int)
        for index, (classes,) in enumerate(dataset.pronunciations.values(), 1):
            word_indices[classes] = index
        self.class_words = np.eye(word_indices.max() + 1, dtype=np.float32)[word_indices]
        self.seed_generator = keras.random.SeedGenerator(arguments.seed)
        self.built = True

    def call(self, batch, training=False):
        inputs = render_inputs(self.images, batch, self.seed_generator)
        inputs = ops.reshape(inputs, (-1, *inputs.shape[2:]))

        def compute_log_posteriors(network, training: bool):
            return ops.log_softmax(ops.cast(network(inputs, training=training), "float32")[:, 0])

        if self.teachers:
            targets = sum(ops.exp(compute_log_posteriors(each, False)) for each in self.teachers)
            targets /= len(self.teachers)
        else:
            class_count = len(self.class_words)
            targets = mix_windows(ops.one_hot(batch["classes"], class_count), batch)
            targets += LABEL_SMOOTHING * (1 / class_count - targets)
        log_posteriors = compute_log_posteriors(self.network, training)
        # Unlike the class, the word hardly depends on the accuracy of the phoneme times.
        word_posteriors = ops.matmul(ops.exp(log_posteriors), self.class_words)
        word_terms = ops.matmul(targets, self.class_words) * ops.log(word_posteriors + 1e-6)
        class_terms = targets * log_posteriors
        return -ops.mean(ops.sum(class_terms, -1) + self.word_weight * ops.sum(word_terms, -1))

    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        return y_pred


def sample_batch(
    sampler: WindowSampler, step: int, arguments: argparse.Namespace
) -> dict[str, np.ndarray]:
    rng = np.random.default_rng([arguments.seed, step])
    batch = sampler.sample_windows(arguments.batch_size, rng, arguments.rate, arguments.splice)
    batch |= sample_parameters(arguments.batch_size, rng, vars(arguments))
    return {name: values.astype(f"{values.dtype.kind}4") for name, values in batch.items()}


def train_network(dataset: Dataset, arguments: argparse.Namespace) -> None:
    architecture = ARCHITECTURES[arguments.architecture]
    network = build_tandem(architecture, dataset.class_count, WINDOW_LENGTH, arguments.dropout)
    rng = np.random.default_rng(arguments.seed)
    initialise_kernels(network, rng, uses_he_scale=lambda layer: layer.strides[0] > 1)
    if arguments.initial_weights:
        set_arrays(network, np.load(arguments.initial_weights))
    clips = [clip for clip in dataset.select_clips("train") if clip.corpus != arguments.omit_corpus]
    sampler = WindowSampler(dataset, clips)
    model = AugmentedNetwork(network, dataset, sampler.images, arguments)
    schedule = TrapezoidSchedule(arguments.learning_rate, arguments.steps)
    model.compile(ConvolutionMuon(schedule, weight_decay=arguments.weight_decay))
    model.optimizer.build(model.trainable_variables)

    state = [*network.weights, *model.optimizer.variables]
    checkpoint = arguments.output.with_suffix(".checkpoint.npz")
    if checkpoint.exists():
        for variable, array in zip(state, np.load(checkpoint).values(), strict=True):
            variable.assign(array)

    step = int(model.optimizer.iterations.numpy())
    while step < arguments.steps:
        deadline = time.monotonic() + SECONDS_PER_CHECKPOINT
        model.reset_metrics()
        while step < arguments.steps and time.monotonic() < deadline:
            mean_loss = model.train_on_batch(sample_batch(sampler, step, arguments))
            step += 1
        partial_path = checkpoint.with_suffix(".part.npz")
        np.savez(partial_path, *(variable.numpy() for variable in state))
        partial_path.replace(checkpoint)
        arrays = {name: array.astype("f2") for name, array in get_arrays(network).items()}
        np.savez_compressed(arguments.output, **arrays)
        print(f"step {step}: {mean_loss:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset_directory", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--architecture", choices=ARCHITECTURES, default="pretrained")
    parser.add_argument("--teachers", type=Path, nargs="*", default=[], help="weights to distil")
    parser.add_argument("--omit-corpus", help="makes its dev set a test of another camera")
    parser.add_argument("--word-weight", type=float, default=0.5, help="of the word loss")
    parser.add_argument("--dtype-policy", default="float32", help="mixed_bfloat16 suits a GPU")
    parser.add_argument("--initial-weights", type=Path, help="instead of random ones")
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--batch-size", type=int, default=64, help="windows per step")
    parser.add_argument("--learning-rate", type=float, default=0.002)
    parser.add_argument("--weight-decay", type=float, default=0.1)
    parser.add_argument("--dropout", type=float, default=0.1)
    parser.add_argument("--seed", type=int, default=0)
    for name, strength in STRENGTHS.items():
        parser.add_argument(f"--{name}", type=float, default=strength, help="augmentation strength")
    arguments = parser.parse_args()
    keras.config.set_dtype_policy(arguments.dtype_policy)
    train_network(read_dataset(arguments.dataset_directory), arguments)


if __name__ == "__main__":
    main()
