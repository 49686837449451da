"""Label eyes, nostrils and mouths with MediaPipe Face Mesh, for the mouth locator's training.

Run it in the environment of `label_faces.py`:

    python tools/label_poses.py DATA_DIRECTORY poses.npz
"""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import av
import cv2
import numpy as np
from label_faces import (
    OUTER,
    Face,
    create_face_mesh,
    detect_landmarks,
    label_grid_faces,
    label_london_faces,
)

SIZE = 272
GRID_FRAMES_PER_SPEAKER = 60
LOMBARD_CLIPS_PER_SPEAKER = 5
# Lombard GRID's dev, test and reserved speakers.
LOMBARD_EXCLUDED = {10, 19, 38, 52, 5, 12, 26, 33, 40, 47, 8, 15, 22, 29, 36, 43, 50, 55}
EYE_DISTANCE = 52.0
# Each point is the mean of these landmarks: the mouth, the two eyes and the two nostrils.
LANDMARK_GROUPS = [OUTER, [33, 133], [362, 263], [60, 75, 79, 166, 20], [290, 305, 309, 392, 250]]


def label_lombard_faces(data_directory: Path) -> Iterator[Face]:
    """Yield close-ups of the training speakers: a frame before speech and two during it."""
    with create_face_mesh(still=True) as mesh:
        for number in sorted(set(range(2, 56)) - LOMBARD_EXCLUDED):
            clips = sorted(data_directory.glob(f"lombardgrid/front/s{number}_*.mov"))
            for clip in clips[:: len(clips) // LOMBARD_CLIPS_PER_SPEAKER + 1]:
                with suppress(av.FFmpegError), av.open(str(clip)) as container:
                    for frame in islice(container.decode(video=0), 0, 25, 12):
                        image = frame.to_ndarray(format="rgb24")
                        if (points := detect_landmarks(mesh, image)) is not None:
                            yield f"lombard{number}", clip.name, image, points


def crop_face(image: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a greyscale crop of the face at a standard scale, and `points` in its pixels."""
    scale = EYE_DISTANCE / np.hypot(*(points[2] - points[1]))
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    if scale < 0.8:
        grey = cv2.GaussianBlur(grey, (0, 0), 0.35 / scale)
    shift = SIZE / 2 - scale * points[:3].mean(axis=0)
    transform = np.column_stack([scale * np.eye(2), shift])
    crop = cv2.warpAffine(grey, transform, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
    return crop, scale * points + shift


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("output_path", type=Path)
    arguments = parser.parse_args()
    rows = [
        (
            person,
            *crop_face(image, np.array([mesh[group].mean(axis=0) for group in LANDMARK_GROUPS])),
        )
        for person, _, image, mesh in chain(
            label_london_faces(arguments.data_directory),
            label_grid_faces(arguments.data_directory, GRID_FRAMES_PER_SPEAKER),
            label_lombard_faces(arguments.data_directory),
        )
    ]
    people, crops, points = zip(*rows, strict=True)
    np.savez(arguments.output_path, person=people, image=crops, points=points)


if __name__ == "__main__":
    main()
