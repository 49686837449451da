"""Train the `robust` lip segmenter on the faces that `label_faces.py` wrote.

python tools/train_segmenter.py DATA_DIRECTORY faces.npz src/vsr_htk/lips/robust.npz
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from augment import Augmenter
from faces import Face, load_faces

from vsr_htk.lips.weights import save_weights
from vsr_htk.nn.definitions import build_unet, get_arrays
from vsr_htk.nn.tensorflow_loader import load_keras, load_tensorflow
from vsr_htk.nn.training import FlattenedOptimiser, initialise_kernels
from vsr_htk.nn.unet import normalise_images

tf, keras = load_tensorflow(), load_keras()

BATCH_SIZE = 32
LONDON_FRACTION = 0.65
PEAK_LEARNING_RATE = 0.004
BIAS_RATE_SCALE = 0.5
WEIGHT_DECAY = 0.03
WARMUP_STEPS = 100
MAX_GRADIENT_NORM = 0.5
MAP_LOSS_WEIGHTS = np.array([1.0, 0.5], np.float32)  # outer contour, mouth opening
CHECKPOINT_INTERVAL = 500


class Trainer:
    def __init__(self) -> None:
        self.model = build_unet()
        initialise_kernels(
            self.model,
            np.random.default_rng(0),
            uses_he_scale=lambda layer: layer.activation is keras.activations.relu,
        )
        self.optimiser = FlattenedOptimiser(
            self.model.trainable_variables, WEIGHT_DECAY, BIAS_RATE_SCALE
        )

    @tf.function(autograph=False)
    def train_step(
        self, images: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor, learning_rate: tf.Tensor
    ) -> tf.Tensor:
        """Update the model and return the loss. `targets` and `weights` match the logits' shape."""
        with tf.GradientTape() as tape:
            losses = keras.ops.binary_crossentropy(targets, self.model(images), from_logits=True)
            loss = keras.ops.mean(losses * weights)
        gradients = tape.gradient(loss, self.model.trainable_variables)
        clipped, _ = tf.clip_by_global_norm(gradients, MAX_GRADIENT_NORM)
        self.optimiser.apply_gradients(clipped, learning_rate)
        return loss


def compute_sampling_probabilities(faces: list[Face]) -> np.ndarray:
    """Give London and GRID fixed fractions, divided equally between the people of each."""
    image_counts = Counter(face.person for face in faces)
    probabilities = np.array([1 / image_counts[face.person] for face in faces])
    is_london = np.array([face.person.isdigit() for face in faces])
    probabilities[is_london] *= LONDON_FRACTION / probabilities[is_london].sum()
    probabilities[~is_london] *= (1 - LONDON_FRACTION) / probabilities[~is_london].sum()
    return probabilities


def train_segmenter(faces: list[Face], step_count: int, output_path: Path) -> None:
    trainer, augmenter = Trainer(), Augmenter(seed=0)
    probabilities = compute_sampling_probabilities(faces)
    losses = []
    for step in range(1, step_count + 1):
        indices = augmenter.rng.choice(len(faces), BATCH_SIZE, p=probabilities)
        samples = [augmenter(faces[index]) for index in indices]
        images, targets, pixel_weights = map(np.stack, zip(*samples, strict=True))
        schedule = min(step / WARMUP_STEPS, 1 - (step - 1) / step_count)
        loss = trainer.train_step(
            normalise_images(images),
            targets.transpose(0, 3, 1, 2),
            pixel_weights[:, None] * MAP_LOSS_WEIGHTS[:, None, None],
            tf.constant(PEAK_LEARNING_RATE * schedule, tf.float32),
        )
        losses.append(float(loss))
        if step % CHECKPOINT_INTERVAL == 0 or step == step_count:
            mean_loss = np.mean(losses[-CHECKPOINT_INTERVAL:])
            print(f"step {step}: loss {mean_loss:.5f}, {time.process_time():.0f} s", flush=True)
            save_weights(output_path, get_arrays(trainer.model))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("faces_path", type=Path)
    parser.add_argument("output_path", type=Path)
    parser.add_argument("--steps", type=int, default=36_000)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    faces = load_faces(arguments.data_directory, arguments.faces_path)
    train_segmenter(faces, arguments.steps, arguments.output_path)


if __name__ == "__main__":
    main()
