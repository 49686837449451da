"""CPU time of lip tracking with `lips.blur`, compared with `cv2.GaussianBlur`.

    python benchmarks/blur.py VIDEO...

Numba code cannot call OpenCV, so the OpenCV variant also computes the colour network's pixel
features with OpenCV and NumPy. The times include decoding and mouth location.
"""

import argparse
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from vsr_htk.lips import colour, forces
from vsr_htk.lips.classifiers import Classifier
from vsr_htk.lips.settings import LipSettings, SnakeSettings
from vsr_htk.lips.tracker import track_lips
from vsr_htk.lips.training import make_classifier
from vsr_htk.runtime.process_setup import limit_library_threads
from vsr_htk.runtime.workers import Workers
from vsr_htk.video.decode import read_frames
from vsr_htk.video.locate import locate
from vsr_htk.video.settings import LocatorSettings

REPEAT_COUNT = 5


def blur_with_opencv(image: np.ndarray, sigma: float, border: int = 0) -> np.ndarray:
    size = 2 * max(1, int(3 * sigma + 0.5)) + 1
    if border:
        image = cv2.copyMakeBorder(image, *[border] * 4, cv2.BORDER_REPLICATE)
    return cv2.GaussianBlur(image, (size, size), sigma, borderType=cv2.BORDER_REPLICATE)


def compute_features_with_opencv(image: np.ndarray, offset: int, sigma: float) -> np.ndarray:
    height, width = image.shape[:2]
    features = np.empty((5, 3, height, width), np.float32)
    ycbcr = cv2.transform(image.astype(np.float32), colour._RGB_TO_FEATURES)
    features[0] = ycbcr.transpose(2, 0, 1)
    origins = ((0, offset), (2 * offset, offset), (offset, 0), (offset, 2 * offset))
    for component in range(3):
        blurred = blur_with_opencv(features[0, component], sigma, offset)
        for neighbour, (top, left) in enumerate(origins, start=1):
            features[neighbour, component] = blurred[top : top + height, left : left + width]
    return features.reshape(colour.INPUT_COUNT, -1)


def measure_seconds_per_frame(video: Path, classifier: Classifier, use_opencv: bool) -> float:
    with ExitStack() as patches:
        if use_opencv:
            patches.enter_context(patch.object(forces, "gaussian_blur", blur_with_opencv))
            patches.enter_context(
                patch.object(colour, "compute_pixel_features", compute_features_with_opencv)
            )
        start_time = time.process_time()
        located_frames = locate(read_frames(video), LocatorSettings())
        frame_count = sum(1 for _ in track_lips(located_frames, classifier, SnakeSettings()))
        return (time.process_time() - start_time) / frame_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    videos = parser.parse_args().videos
    limit_library_threads()
    for name in ("robust", "colour"):
        settings = LipSettings(classifier=name)
        classifier = make_classifier(settings, videos, LocatorSettings(), Workers())
        numba_times, opencv_times = np.transpose(
            [
                [measure_seconds_per_frame(video, classifier, flag) for flag in (False, True)]
                for video in videos * REPEAT_COUNT
            ]
        )
        print(
            f"{name}: {1e6 * np.median(numba_times):.0f} microseconds per frame; "
            f"{np.median(opencv_times / numba_times) - 1:+.1%} with OpenCV"
        )


if __name__ == "__main__":
    main()
