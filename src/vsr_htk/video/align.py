"""Pose refinement by a cascade of linear regressions on histograms of oriented gradients (HOG).

`tools/train_aligner.py` trains the weights.
"""

import cmath
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose, Region, convert_to_complex

WEIGHTS_PATH = Path(__file__).with_name("aligner.npz")
WEIGHTS_VERSION = 1

_FACE_REGION = Region(64, 64, 2.6, drop=-0.5)
_INNER_FACE_REGION = Region(64, 64, 2.1, drop=-0.5)
_LOWER_FACE_REGION = Region(64, 64, 1.5, drop=-0.1)
# Each stage predicts a translation, a log scale, a rotation and the two nostril positions.
STAGE_REGIONS = (_FACE_REGION, _FACE_REGION, _INNER_FACE_REGION, _LOWER_FACE_REGION)
_COARSE_STAGE_COUNT = 1
_MIRROR_SIGNS = np.array([-1, 1, 1, -1], np.float32)  # Of x, y, log scale and rotation.


def compute_hog_features(
    frame: Frame, mouth: MouthPose, region: Region, mirrored: bool = False
) -> NDArray[np.float32]:
    """Return the square roots of the HOG features of `region`, of shape (feature_count,)."""
    image = region.cut(frame, mouth)
    return np.sqrt(
        np.ravel(_get_hog_descriptor().compute(cv2.flip(image, 1) if mirrored else image))
    )


def apply_correction(mouth: MouthPose, outputs: NDArray[np.float32]) -> MouthPose:
    """Apply a stage's first four `outputs`: x and y in face units, log scale and radians."""
    x, y, log_scale, rotation = outputs[:4].tolist()
    return mouth.transform_pose(complex(x, y), cmath.exp(complex(log_scale, rotation)))


def refine_pose(
    frame: Frame, mouth: MouthPose, coarse: bool = False, mirrored: bool = False
) -> MouthPose:
    """Refine the pose `mouth`.

    Set `coarse` for an initial error of up to a third of a face unit, such as a detector's.
    With `mirrored`, the result is that for the mirror image of `frame`, mirrored back.
    """
    for stage_index in range(0 if coarse else _COARSE_STAGE_COUNT, len(STAGE_REGIONS)):
        outputs = _run_regression(frame, mouth, stage_index, mirrored)[:4]
        mouth = apply_correction(mouth, outputs * _MIRROR_SIGNS if mirrored else outputs)
    return mouth


def predict_nostrils(frame: Frame, mouth: MouthPose) -> NDArray[np.complex128]:
    """Return the image-left and image-right nostril positions, as x + iy in frame pixels."""
    offsets = convert_to_complex(
        _run_regression(frame, mouth, len(STAGE_REGIONS) - 1)[4:].reshape(2, 2)
    )
    return mouth.centre + offsets * mouth.axis


def _run_regression(
    frame: Frame, mouth: MouthPose, stage_index: int, mirrored: bool = False
) -> NDArray[np.float32]:
    weights = _load_weights()[stage_index]
    return np.asarray(
        weights[:, :-1] @ compute_hog_features(frame, mouth, STAGE_REGIONS[stage_index], mirrored)
        + weights[:, -1]
    )


@cache
def _get_hog_descriptor() -> cv2.HOGDescriptor:
    return cv2.HOGDescriptor(
        (64, 64), (16, 16), (8, 8), (8, 8), 12, _gammaCorrection=True, _signedGradient=True
    )


@cache
def _load_weights() -> NDArray[np.float32]:
    with np.load(WEIGHTS_PATH) as archive:
        return np.asarray(archive["weights"], np.float32)
