"""Contour error on the held-out people of the London set, tracked from the full image.

python benchmarks/lip_accuracy.py DATA_DIRECTORY [--classifier FILE]
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from vsr_htk.lips.classifiers import Classifier, load_classifier, load_robust_classifier
from vsr_htk.lips.contours import compute_contour_error
from vsr_htk.lips.settings import SnakeSettings
from vsr_htk.lips.tracker import track_lips
from vsr_htk.video.decode import read_frames
from vsr_htk.video.frame import Frame
from vsr_htk.video.locate import locate
from vsr_htk.video.settings import LocatorSettings

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))
from faces import read_london_labels, select_held_out_images

FAILURE_THRESHOLD = 6.0  # contour error, in percent of the mouth width
GAMMA = 2.2
WAVELENGTHS = np.array([610e-9, 550e-9, 465e-9])

# Maps linear RGB, and each pixel's x and y offset from the mouth in mouth widths, to linear RGB.
LightingTransform = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def compute_illuminant(kelvin: float) -> np.ndarray:
    """Return the RGB gains of a black body, for a camera with daylight white balance."""
    gains = np.expm1(0.014388 / (WAVELENGTHS * 6500)) / np.expm1(0.014388 / (WAVELENGTHS * kelvin))
    return gains / gains.max()


def underexpose(light: np.ndarray) -> np.ndarray:
    """Reduce the exposure by four stops, with photon shot noise."""
    return np.random.default_rng(0).poisson(light * 150) / 150 / 16


# None of these is among the training augmentations, which are smooth and gamma-encoded.
LIGHTING_TRANSFORMS: dict[str, LightingTransform] = {
    "tungsten, 2700 K": lambda light, x, y: light * compute_illuminant(2700),
    "blue sky, 15000 K": lambda light, x, y: light * compute_illuminant(15000),
    "green tube": lambda light, x, y: light * [0.5, 1, 0.45],
    "magenta stage light": lambda light, x, y: light * [1, 0.35, 0.9],
    "four stops under, noisy": lambda light, x, y: underexpose(light),
    "1.5 stops over, clipped": lambda light, x, y: light * 2.8,
    "hard shadow across the mouth": lambda light, x, y: light * np.where(x + y / 3 > 0.1, 0.3, 1),
    "window blinds": lambda light, x, y: light * (0.75 + 0.25 * np.tanh(3 * np.sin(9 * y + 2 * x))),
    "lamp on one side, sky on the other": lambda light, x, y: (
        light * np.where(x > 0, compute_illuminant(3000), compute_illuminant(12000))
    ),
    "spotlight from below": lambda light, x, y: light * 1.4 / (1 + (x**2 + (y - 1) ** 2) / 2),
}


def apply_lighting(
    image: np.ndarray, transform: LightingTransform, reference: np.ndarray
) -> np.ndarray:
    width = np.ptp(reference[:, 0])
    y, x = np.mgrid[: image.shape[0], : image.shape[1]][..., None]
    centre = reference.mean(axis=0)
    light = transform((image / 255) ** GAMMA, (x - centre[0]) / width, (y - centre[1]) / width)
    return np.round(255 * light.clip(0, 1) ** (1 / GAMMA)).astype(np.uint8)


def measure_error(image: np.ndarray, reference: np.ndarray, classifier: Classifier) -> float:
    located_frames = locate([Frame.from_array(image)], LocatorSettings())
    _, _, lips = next(track_lips(located_frames, classifier, SnakeSettings()))
    return compute_contour_error(reference, lips.outer) if lips.found else np.inf


def print_row(title: str, errors: list[float]) -> None:
    failure_count = sum(error > FAILURE_THRESHOLD for error in errors)
    print(f"| {title} | {len(errors)} | {np.median(errors):.2f}% | {failure_count} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that contains london/")
    parser.add_argument("--classifier", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    classifier = (
        load_classifier(arguments.classifier) if arguments.classifier else load_robust_classifier()
    )
    labels = read_london_labels(arguments.data)
    faces = [
        (next(read_frames(arguments.data / "london" / name)).to_rgb(), *labels[name])
        for name in sorted(select_held_out_images(labels))
    ]
    print("| Faces | Images | Median error | Failures |\n|---|---|---|---|")
    original_errors = [
        (group, measure_error(image, points, classifier)) for image, group, points in faces
    ]
    print_row("As photographed", [value for _, value in original_errors])
    for name in sorted({group for group, _ in original_errors}):
        print_row(f"Group: {name}", [value for group, value in original_errors if group == name])
    all_errors = []
    for name, transform in LIGHTING_TRANSFORMS.items():
        errors = [
            measure_error(apply_lighting(image, transform, points), points, classifier)
            for image, _, points in faces
        ]
        print_row(f"Light: {name}", errors)
        all_errors += errors
    print_row("All changes of light", all_errors)


if __name__ == "__main__":
    main()
