"""Verification of an aligned pose.

The aligner has false fixed points: it can take nostrils for eyes, or for a mouth. The pose network
overrules it where the network is confident. Otherwise the aligner's own convergence decides.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vsr_htk.video.align import refine_pose
from vsr_htk.video.frame import Frame, Image
from vsr_htk.video.pose_network import find_nearby_face
from vsr_htk.video.region import MouthPose, Region

_PROBE_OFFSET, _MAX_PROBE_ERROR = 0.13 + 0.1j, 0.04  # Face units, as is the next constant.
_MAX_CENTRE_DIFFERENCE = 0.12
_MAX_LOG_SCALE_DIFFERENCE = _MAX_ANGLE_DIFFERENCE = 0.2
_EYE_TO_NOSTRIL_DISTANCE_RATIO = 2.3
_CONCEALMENT_GREY_RANGE = (126, 133)
_NOSE_AND_MOUTH = Region(24, 24, 1.3, drop=-0.2)


class Detection(NamedTuple):
    pose: MouthPose
    mirrored: bool  # True if the asymmetric cascade and aligner ran on the mirror image.
    is_confirmed: bool  # True if the pose network is confident of the face.


def verify_pose(
    frame: Frame, initial: MouthPose, aligned: MouthPose, mirrored: bool
) -> Detection | None:
    """Return the uncorrupted face near `initial`, which the aligner refined to `aligned`."""
    if is_blank(_NOSE_AND_MOUTH.cut(frame, aligned)):
        return None
    estimate = find_nearby_face(frame, initial)
    if estimate is None:
        if not is_fixed_point(frame, aligned, mirrored):
            return None
        enclosing_pose = aligned.transform_pose(0, _EYE_TO_NOSTRIL_DISTANCE_RATIO)
        estimate = find_nearby_face(frame, enclosing_pose)
        if estimate is None:
            return Detection(aligned, mirrored, False)
    pose = aligned if are_similar(aligned, estimate) else refine_estimate(frame, estimate, mirrored)
    return Detection(pose, mirrored, True)


def refine_estimate(frame: Frame, estimate: MouthPose, mirrored: bool = False) -> MouthPose:
    """Return the aligner's refinement of the network's `estimate`, or `estimate` if it diverges."""
    pose = refine_pose(frame, estimate, mirrored=mirrored)
    return pose if are_similar(pose, estimate) else estimate


def is_blank(image: Image) -> bool:
    """Return whether `image` is uniform, or mostly the grey of a decoder's error concealment."""
    low, high = _CONCEALMENT_GREY_RANGE
    concealed_count = np.count_nonzero((image >= low) & (image <= high))
    return is_uniform(image) or bool(concealed_count > 0.6 * image.size)


def is_uniform(image: Image) -> bool:
    min_value, max_value, *_ = cv2.minMaxLoc(image)
    return max_value - min_value < 6


def is_fixed_point(frame: Frame, mouth: MouthPose, mirrored: bool) -> bool:
    """Return whether the aligner converges to `mouth` from a displaced pose."""
    offset = -_PROBE_OFFSET.conjugate() if mirrored else _PROBE_OFFSET
    realigned = refine_pose(frame, mouth.transform_pose(offset), coarse=True, mirrored=mirrored)
    return abs(realigned.centre - mouth.centre) < _MAX_PROBE_ERROR * mouth.scale


def are_similar(pose: MouthPose, reference: MouthPose) -> bool:
    return (
        abs(pose.centre - reference.centre) < _MAX_CENTRE_DIFFERENCE * reference.scale
        and abs(math.log(pose.scale / reference.scale)) < _MAX_LOG_SCALE_DIFFERENCE
        and abs(pose.angle - reference.angle) < _MAX_ANGLE_DIFFERENCE
    )
