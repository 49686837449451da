"""Train the mouth locator's pose network on the faces of `label_poses.py`.

python tools/train_pose_network.py DATA_DIRECTORY poses.npz
"""

import argparse
import cmath
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from train_aligner import augment_face, compute_targets, compute_true_pose, sample_faces

from vsr_htk.nn.tensorflow_loader import load_keras
from vsr_htk.video import pose_network
from vsr_htk.video.align import compute_hog_features
from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose, convert_to_complex, convert_to_points

IMAGE_COUNT = 6000
HIDDEN_SIZES = (128, 96)
EPOCH_COUNT, BATCH_SIZE = 14, 256
CLOSE_UP_WEIGHT = 4  # a Lombard GRID speaker counts as this many London people
CLOSE_UP_SCALE = 0.95  # the aligner's scale for a close-up, as a fraction of the eye distance
# Per image: the standard deviations of x, y, log scale and rotation of each pose near the face.
POSE_STDS = np.outer([0.15, 0.3, 0.3, 0.6, 0.6, 1, 1, 1, 1.3, 1.3], [0.25, 0.32, 0.22, 0.18])
# A pose's error is the norm of its correction, with the log scale counted 1.5 times.
MAX_POSITIVE_ERROR, MIN_NEGATIVE_ERROR, MAX_REGRESSION_ERROR = 0.3, 0.6, 1.0


def warp_face(
    image: np.ndarray, points: np.ndarray, bulge: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Magnify the nose by `bulge`, as a close camera does, and simulate yaw and pitch."""
    mouth = compute_true_pose(points)
    nose = mouth.centre - 0.45j * mouth.axis
    turn = complex(rng.normal(0, 0.12), rng.normal(0, 0.08)) * mouth.scale
    radius = rng.uniform(0.5, 1.1) * mouth.scale

    def compute_displacement(positions: np.ndarray) -> np.ndarray:
        offsets = positions - nose
        return (turn + bulge * offsets) * np.exp(-0.5 * np.abs(offsets / radius) ** 2)

    size = len(image)
    coordinates = np.arange(size // 8) * 8 + 3.5
    coarse = convert_to_points(compute_displacement(coordinates + 1j * coordinates[:, None]))
    grid = np.indices((size, size), np.float32)[::-1].transpose(1, 2, 0)
    sources = grid - cv2.resize(coarse.astype(np.float32), (size, size))
    moved = points
    for _ in range(8):  # inverts the map by fixed-point iteration
        moved = points + compute_displacement(moved)
    return cv2.remap(image, sources, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE), moved


def change_appearance(image: np.ndarray, mouth: MouthPose, rng: np.random.Generator) -> np.ndarray:
    """Randomly darken the skin, and add spectacles, another background or an occlusion."""

    def draw_mask(offset: complex, width: float, height: float, thickness: int = -1) -> np.ndarray:
        centre = mouth.transform_pose(offset)[:2]
        box = (centre, (width * mouth.scale, height * mouth.scale), np.degrees(mouth.angle))
        return cv2.ellipse(np.zeros(image.shape, np.float32), box, (1,), thickness)

    image = image.astype(np.float32)
    head = cv2.blur(draw_mask(-0.8j, rng.uniform(2.2, 2.8), rng.uniform(3.1, 3.7)), (5, 5))
    if rng.random() < 0.35:  # the exponent keeps the highlights, which are distinct on dark skin
        peak = image[head > 0.5].max()
        darkened = peak * rng.uniform(0.5, 1) * (image / peak) ** rng.uniform(1, 1.7)
        image += head * (darkened - image)
    if rng.random() < 0.3:
        background = rng.uniform(0, 255, (rng.integers(2, 30), rng.integers(2, 30)))
        image += (1 - head) * (cv2.resize(background.astype(np.float32), image.shape) - image)
    if rng.random() < 0.15:
        shape = (rng.uniform(0.75, 0.95), rng.uniform(0.45, 0.8), int(rng.integers(1, 5)))
        rims = np.maximum(*(draw_mask(x - 1.05j, *shape) for x in (-0.52, 0.52)))
        image += rims * (rng.uniform(0, 90) - image)
    if rng.random() < 0.08:
        cover = draw_mask(complex(*rng.normal(0, 0.15, 2)), *rng.uniform((0.8, 0.5), (2, 1.2)))
        image += cover * (rng.uniform(0, 255) - image)
    return image.clip(0, 255).astype(np.uint8)


def sample_poses(frame: Frame, mouth: MouthPose, rng: np.random.Generator) -> Iterator[MouthPose]:
    """Yield poses near `mouth`, and then poses on what is mistaken for a face."""
    for x, y, log_scale, rotation in rng.normal(0, POSE_STDS):
        yield mouth.transform_pose(complex(x, y), cmath.exp(complex(log_scale, rotation)))
    # Nostrils above a mouth resemble eyes.
    yield mouth.transform_pose(complex(*rng.normal(0, (0.04, 0.1))), rng.uniform(0.3, 0.58))
    for angle in (0, 0, 0, rng.uniform(1.2, 2 * np.pi - 1.2)):
        x, y = rng.uniform(0.15, 0.85, 2) * frame.width
        yield MouthPose(x, y, mouth.scale * rng.uniform(0.3, 1.2), angle + rng.normal(0, 0.2))


def generate_samples(
    image: np.ndarray, points: np.ndarray, is_close_up: bool, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield features and corrections for one augmented copy of a face."""
    image = change_appearance(image, compute_true_pose(points), rng)
    bulge = rng.uniform(-0.1, 0.15 if is_close_up else 0.3)
    frame, points = augment_face(*warp_face(image, points, bulge, rng), rng)
    if is_close_up:
        points[1:3] = points[1:3].mean() + CLOSE_UP_SCALE * (points[1:3] - points[1:3].mean())
    mouth = compute_true_pose(points)
    if rng.random() < 0.3:  # a tight crop
        low = np.array(mouth[:2]) - rng.uniform((0.8, 1.3), (1.8, 2.2)) * mouth.scale
        high = np.array(mouth[:2]) + rng.uniform((0.8, 0.3), (1.8, 1.2)) * mouth.scale
        rows, columns = (np.arange(frame.width).clip(int(low[i]), int(high[i])) for i in (1, 0))
        frame = Frame(frame.pixels[np.ix_(rows, columns)])
    for pose in sample_poses(frame, mouth, rng):
        features = compute_hog_features(frame, pose, pose_network.INPUT_REGION)
        yield features.astype(np.float16), compute_targets(pose, points)[:4]


def fit_network(features: np.ndarray, corrections: np.ndarray) -> list[np.ndarray]:
    """Return the kernel and bias of each layer."""
    keras = load_keras()
    keras.utils.set_random_seed(0)
    ops = keras.ops

    def compute_loss(targets, outputs):
        error = ops.norm(targets * [1.0, 1.0, 1.5, 1.0], axis=1)
        residual = outputs[:, :4] - targets / pose_network.CORRECTION_UNIT
        distance = ops.sqrt(ops.sum(residual**2, axis=1) + 0.01)
        return (
            ops.where(error < MAX_REGRESSION_ERROR, distance, 0)
            + ops.where(error < MAX_POSITIVE_ERROR, ops.softplus(-outputs[:, 4]), 0)
            + ops.where(error > MIN_NEGATIVE_ERROR, 2 * ops.softplus(outputs[:, 4]), 0)
        )

    mean = features.mean(axis=0, dtype=np.float32).astype(np.float16)
    features -= mean
    hidden_layers = [keras.layers.Dense(size, "relu") for size in HIDDEN_SIZES]
    model = keras.Sequential([*hidden_layers, keras.layers.Dense(5)])
    rate = keras.optimizers.schedules.CosineDecay(2e-3, EPOCH_COUNT * len(features) // BATCH_SIZE)
    model.compile(keras.optimizers.AdamW(rate, weight_decay=0.3), compute_loss)
    model.fit(features, corrections.astype(np.float32), BATCH_SIZE, EPOCH_COUNT, verbose=2)
    arrays = model.get_weights()
    arrays[1] -= mean @ arrays[0].astype(np.float16).astype(np.float32)
    return arrays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("poses", type=Path)
    arguments = parser.parse_args()
    stored = dict(np.load(arguments.poses))
    people, points = stored["person"], convert_to_complex(stored["points"])
    rng = np.random.default_rng(0)
    samples = [
        sample
        for i in sample_faces(arguments.data_directory, people, IMAGE_COUNT, rng, CLOSE_UP_WEIGHT)
        for sample in generate_samples(stored["image"][i], points[i], "lombard" in people[i], rng)
    ]
    arrays = fit_network(*map(np.array, zip(*samples, strict=True)))
    np.savez(pose_network.WEIGHTS_PATH, *(array.astype(np.float16) for array in arrays))


if __name__ == "__main__":
    main()
