"""The Face Mesh baseline of `tracking.py`, which runs it in MediaPipe's own interpreter.

Each input line is a video or a directory of frames. Each output line is the frame count and the CPU
seconds. `--refine` selects the model with refined lip and eye landmarks.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe
import numpy as np


def read_images(path: Path) -> Iterator[np.ndarray]:
    if path.is_dir():
        yield from (cv2.imread(str(file)) for file in sorted(path.iterdir()))
        return
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (image := capture.read()[1]) is not None:
        yield image


def main() -> None:
    cv2.setNumThreads(1)
    with mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks="--refine" in sys.argv) as mesh:
        for line in sys.stdin:
            start_time, frame_count = time.process_time(), 0
            for image in read_images(Path(line.rstrip("\n"))):
                mesh.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
                frame_count += 1
            print(frame_count, time.process_time() - start_time, flush=True)


if __name__ == "__main__":
    main()
