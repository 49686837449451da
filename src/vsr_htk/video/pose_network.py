"""A perceptron on HOG features that finds a face near a pose, and scores its presence.

It converges from much further away than the linear regressions of `align.py`, but less precisely.
`tools/train_pose_network.py` trains the weights.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vsr_htk.video.align import apply_correction, compute_hog_features
from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose, Region

WEIGHTS_PATH = Path(__file__).with_name("pose_network.npz")
INPUT_REGION = Region(64, 64, 2.6, drop=-0.45)
CORRECTION_UNIT = 0.2  # The first four outputs are a correction in this unit; the fifth is a logit.

_MAX_ITERATIONS = 5
_MAX_FINAL_CORRECTION = 0.07  # The norm of the four arguments of `apply_correction`.
_MIN_FACE_LOGIT = 4.0


def find_nearby_face(frame: Frame, pose: MouthPose, min_scale: float = 0.0) -> MouthPose | None:
    """Return the pose of a face within about half a face unit of `pose`, or None if in doubt.

    The search is abandoned if the scale falls below `min_scale` pixels per face unit.
    """
    for _ in range(_MAX_ITERATIONS):
        outputs = _run_network(compute_hog_features(frame, pose, INPUT_REGION))
        correction = CORRECTION_UNIT * outputs[:4]
        pose = apply_correction(pose, correction)
        if pose.scale < min_scale:
            break
        if np.linalg.norm(correction) < _MAX_FINAL_CORRECTION:
            return pose if outputs[4] > _MIN_FACE_LOGIT else None
    return None


def _run_network(values: NDArray[np.float32]) -> NDArray[np.float32]:
    *hidden_layers, (output_kernel, output_bias) = _load_layers()
    for kernel, bias in hidden_layers:
        values = np.maximum(values @ kernel + bias, 0)
    return values @ output_kernel + output_bias


@cache
def _load_layers() -> list[tuple[NDArray[np.float32], NDArray[np.float32]]]:
    with np.load(WEIGHTS_PATH) as archive:
        arrays = [array.astype(np.float32) for array in archive.values()]
    return list(zip(arrays[::2], arrays[1::2], strict=True))
