"""Label GRID and London faces with MediaPipe Face Mesh, for `train_segmenter.py`.

Run it in a separate environment that has mediapipe 0.10.21 and av:

    python tools/label_faces.py DATA_DIRECTORY faces.npz
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import mediapipe
import numpy as np

SIZE = 192
EYE_SPAN = 92.0  # between the eyes' outer corners, in pixels of a stored crop
S1_CLIP_COUNT = 30
FRAMES_PER_SPEAKER = 400
MIN_IMAGE_STD = 10.0  # corrupt frames have less contrast than this

# Face Mesh landmark indices. Both lip contours run from the image-left corner over the upper lip.
OUTER = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146]
INNER = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95]
JAW = [234, 93, 132, 58, 172, 136, 150, 176, 152, 400, 379, 365, 397, 288, 361, 323, 454, 10]
EYES = [33, 263]

Face = tuple[str, str, np.ndarray, np.ndarray]  # person, source file, RGB image, landmarks


def create_face_mesh(still: bool) -> Any:
    return mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=still, refine_landmarks=True)


def detect_landmarks(mesh: Any, image: np.ndarray) -> np.ndarray | None:
    faces = mesh.process(image).multi_face_landmarks
    if not faces:
        return None
    # Face Mesh measures from a pixel's corner, OpenCV from its centre.
    return np.array([(p.x, p.y) for p in faces[0].landmark]) * image.shape[1::-1] - 0.5


def label_london_faces(data_directory: Path) -> Iterator[Face]:
    with create_face_mesh(still=True) as mesh:
        for path in sorted((data_directory / "london").glob("*.jpg")):
            image = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
            if (points := detect_landmarks(mesh, image)) is not None:
                yield path.name[:3], path.name, image, points


def list_grid_clips(data_directory: Path) -> Iterator[list[Path]]:
    """Yield each speaker's clips; for s1, only clips of its training list."""
    training_ids = (
        (Path(__file__).parents[1] / "recipes/splits/grid-s1-train.txt").read_text().split()
    )
    clips = [
        path for name in training_ids if (path := data_directory / "grid" / f"{name}.mp4").exists()
    ]
    yield clips[:: len(clips) // S1_CLIP_COUNT]
    for directory in sorted((data_directory / "grid").glob("s[0-9]*")):
        if directory.name != "s1":
            yield sorted(directory.glob("*.mp*"))


def label_grid_faces(
    data_directory: Path, frames_per_speaker: int = FRAMES_PER_SPEAKER
) -> Iterator[Face]:
    for clips in list_grid_clips(data_directory):
        step = max(1, 50 * len(clips) // frames_per_speaker)
        with create_face_mesh(still=True) as mesh:
            for clip in clips:
                with av.open(str(clip)) as container:
                    frames = list(container.decode(video=0))
                for frame in frames[10:60:step]:  # the speech region
                    image = frame.to_ndarray(format="rgb24")
                    points = detect_landmarks(mesh, image)
                    if points is not None and image.std() > MIN_IMAGE_STD:
                        yield clip.parent.name, clip.name, image, points


def crop_upright(image: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a crop centred on the mouth with the eyes horizontal, and its affine transform."""
    eye_axis = points[EYES[1]] - points[EYES[0]]
    scale = EYE_SPAN / np.hypot(*eye_axis)
    centre = points[OUTER].mean(axis=0)
    angle = np.degrees(np.arctan2(eye_axis[1], eye_axis[0]))
    transform = cv2.getRotationMatrix2D(tuple(centre), angle, scale)
    transform[:, 2] += (SIZE - 1) / 2 - centre
    if scale < 1:
        image = cv2.GaussianBlur(image, (0, 0), 0.35 / scale)
    crop = cv2.warpAffine(
        image, transform, (SIZE, SIZE), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return crop, transform


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("output_path", type=Path)
    arguments = parser.parse_args()
    rows = []
    for label_corpus in (label_london_faces, label_grid_faces):
        for person, source, image, points in label_corpus(arguments.data_directory):
            crop, transform = crop_upright(image, points)
            crop_points = points @ transform[:, :2].T + transform[:, 2]
            rows.append(
                (
                    person,
                    source,
                    crop,
                    transform,
                    crop_points[OUTER],
                    crop_points[INNER],
                    crop_points[JAW],
                )
            )
    names = ("person", "source", "image", "transform", "outer", "inner", "jaw")
    np.savez(
        arguments.output_path,
        **{n: np.array([row[i] for row in rows]) for i, n in enumerate(names)},
    )


if __name__ == "__main__":
    main()
