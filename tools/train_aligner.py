"""Fit the mouth locator's cascade of regressions to the faces of `label_poses.py`.

    python tools/train_aligner.py DATA_DIRECTORY poses.npz

The London people of `faces.select_held_out_images` are excluded from training, as is
Lombard GRID.
"""

import argparse
import cmath
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from faces import read_london_labels, select_held_out_images

from vsr_htk.video import align
from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose, Region, convert_to_complex

SAMPLE_COUNT = 16000
RIDGE_PENALTY = 30.0
GRID_SPEAKER_WEIGHT = 5  # a GRID speaker, whose mouth opens, counts as this many London people
# Standard deviations of each stage's initial pose error: shift, log scale and rotation.
POSE_STDS = [(0.14, 0.12, 0.14), (0.06, 0.06, 0.06), (0.035, 0.04, 0.03), (0.03, 0.04, 0.03)]


def compute_true_pose(points: np.ndarray) -> MouthPose:
    return MouthPose.from_axes(points[0], points[2] - points[1])


def add_facial_hair(image: np.ndarray, mouth: MouthPose, rng: np.random.Generator) -> np.ndarray:
    rows, columns = np.ogrid[: len(image), : len(image)]
    positions = (columns + 1j * rows - mouth.centre) / mouth.axis

    def draw_ellipse(offset_y: float, radius_x: float, radius_y: float) -> np.ndarray:
        return np.clip(
            3 - 3 * np.hypot(positions.real / radius_x, (positions.imag - offset_y) / radius_y),
            0,
            1,
        )

    hair = draw_ellipse(-0.2, rng.uniform(0.4, 0.7), rng.uniform(0.12, 0.2))
    if rng.random() < 0.5:
        hair = np.maximum(hair, draw_ellipse(0.4, rng.uniform(0.4, 1.2), rng.uniform(0.4, 0.7)))
    hair = hair * (1 - draw_ellipse(0.03, 0.45, 0.18)) * rng.uniform(0.4, 0.9)
    tone = image.mean() * rng.choice([0.2, 0.4, 1.3])
    return image + hair * (tone * rng.normal(1, 0.2, image.shape) - image)


def augment_face(
    source: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> tuple[Frame, np.ndarray]:
    """Return the face and its points after random mirroring, warping, lighting, blur and noise."""
    size = len(source)
    if rng.random() < 0.5:
        source, points = source[:, ::-1], size - 1 - points[[0, 2, 1, 4, 3]].conj()
    shape = np.array([[1, rng.normal(0, 0.03)], [0, rng.normal(1, 0.06)]])
    transform = np.column_stack([shape, (np.eye(2) - shape) @ [size / 2, size / 2]])
    image = cv2.warpAffine(source, transform, (size, size), borderMode=cv2.BORDER_REPLICATE)
    points = convert_to_complex(
        np.column_stack([points.real, points.imag, np.ones(5)]) @ transform.T
    )
    if rng.random() < 0.2:
        image = add_facial_hair(image, compute_true_pose(points), rng)
    image = (image.astype(np.float32) / 255).clip(0, 1) ** np.exp(rng.normal(0, 0.3))
    light = np.exp(rng.normal(0, 0.25, (4, 4))) * rng.uniform(90, 255)
    image = image * cv2.resize(light.astype(np.float32), (size, size))
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.2, 1.4))
    image += rng.standard_normal(image.shape, np.float32) * rng.uniform(0, 3)
    return Frame(image.clip(0, 255).astype(np.uint8)), points


def compute_targets(initial_pose: MouthPose, points: np.ndarray) -> np.ndarray:
    shift, left, right = (points[[0, 3, 4]] - initial_pose.centre) / initial_pose.axis
    rotation = cmath.log(compute_true_pose(points).axis / initial_pose.axis)
    return np.array([shift, rotation, left, right]).view(float)


def fit_stage(
    faces: list[tuple[Frame, np.ndarray]],
    region: Region,
    pose_std: tuple[float, float, float],
    rng: np.random.Generator,
) -> np.ndarray:
    inputs, outputs = [], []
    for frame, points in faces:
        x, y, log_scale, rotation = rng.normal(0, np.array(pose_std)[[0, 0, 1, 2]])
        initial_pose = compute_true_pose(points).transform_pose(
            complex(x, y), cmath.exp(complex(log_scale, rotation))
        )
        inputs.append(align.compute_hog_features(frame, initial_pose, region))
        outputs.append(compute_targets(initial_pose, points))
    features, targets = np.array(inputs), np.array(outputs, np.float32)
    mean = features.mean(axis=0)
    features -= mean
    gram = features.T @ features + RIDGE_PENALTY * np.eye(len(mean))
    weights = np.linalg.solve(gram, features.T @ targets).T
    return np.column_stack([weights, targets.mean(axis=0) - weights @ mean])


def sample_faces(
    data_directory: Path,
    people: np.ndarray,
    count: int,
    rng: np.random.Generator,
    close_up_weight: float = 0,
) -> np.ndarray:
    """Return `count` indices of `people`. A Lombard GRID speaker has `close_up_weight`."""
    excluded = {name[:3] for name in select_held_out_images(read_london_labels(data_directory))}
    counts = Counter(people)
    weights_by_initial = {"s": GRID_SPEAKER_WEIGHT, "l": close_up_weight}
    weights = np.array(
        [
            (person not in excluded) * weights_by_initial.get(person[0], 1) / counts[person]
            for person in people
        ]
    )
    return rng.choice(len(weights), count, p=weights / weights.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("poses", type=Path)
    arguments = parser.parse_args()
    stored = dict(np.load(arguments.poses))
    rng = np.random.default_rng(0)
    faces = [
        augment_face(stored["image"][i], convert_to_complex(stored["points"][i]), rng)
        for i in sample_faces(arguments.data_directory, stored["person"], SAMPLE_COUNT, rng)
    ]
    stages = zip(align.STAGE_REGIONS, POSE_STDS, strict=True)
    weights = np.array([fit_stage(faces, region, pose_std, rng) for region, pose_std in stages])
    weights[-1, 2:4] = 0  # the last stage sees no eyes, so it leaves scale and angle alone
    np.savez(align.WEIGHTS_PATH, version=align.WEIGHTS_VERSION, weights=weights.astype(np.float32))


if __name__ == "__main__":
    main()
