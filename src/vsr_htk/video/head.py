"""Rigid head tracking on the upper face, which speech does not deform.

The method is inverse compositional Lucas-Kanade alignment of a similarity transform (Baker and
Matthews 2004).
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose, Region, convert_to_complex

_UPPER_FACE = Region(32, 24, 1.7, drop=-0.98)
_SEARCH_REGION = Region(32 + 24, 24 + 24, 1.7 * 56 / 32, drop=-0.98)
_PIXEL_SIZE = _UPPER_FACE.span / _UPPER_FACE.width
_PIXEL_GRID = np.stack(np.meshgrid(np.arange(_UPPER_FACE.width), np.arange(_UPPER_FACE.height)), -1)
_PIXEL_POSITIONS = convert_to_complex(
    _UPPER_FACE.to_frame(_PIXEL_GRID, MouthPose(0, 0, 1, 0))
).ravel()
# Pixels near the eyes have low weights, because blinks and gaze shifts are not rigid motion.
_EYE_DISTANCES = np.hypot(
    (np.abs(_PIXEL_POSITIONS.real) - 0.5) / 0.3, (_PIXEL_POSITIONS.imag + 1.1) / 0.17
)
_WEIGHTS = np.clip(2 * _EYE_DISTANCES - 1.5, 0.1, 1).astype(np.float32)

# Scale and roll change slowly, and their noise would displace the mouth, so they are damped.
_DAMPING = np.array([0, 0, 6, 2, 0, 0])
_MAX_ITERATIONS = 6
_CONVERGENCE_TOLERANCE = 0.012  # Face units. One linearised step solves a smaller update.
_MIN_CORRELATION = 0.8


class HeadTemplate:
    """A template of the upper face in one frame, for alignment with neighbouring frames."""

    def __init__(self, frame: Frame, pose: MouthPose) -> None:
        self._frame, self._pose = frame, pose
        smoothed = _extract_smoothed_face(frame, pose)
        gradient_y, gradient_x = (
            gradient.ravel() / _PIXEL_SIZE for gradient in np.gradient(smoothed)
        )
        x, y = _PIXEL_POSITIONS.real, _PIXEL_POSITIONS.imag
        pixels = smoothed.ravel() - np.average(smoothed.ravel(), weights=_WEIGHTS)
        jacobian = [
            gradient_x,
            gradient_y,
            gradient_x * x + gradient_y * y,
            gradient_y * x - gradient_x * y,
        ]
        # Solving for gain and bias with the motion makes it invariant to illumination changes.
        basis = np.array([*jacobian, pixels, np.ones_like(x)])
        weighted = basis * _WEIGHTS
        hessian = weighted @ basis.T + 1e-3 * np.eye(6)
        regularisation = _DAMPING / np.diag(np.linalg.inv(hessian))
        damped_hessian = hessian + np.diag(regularisation)
        self._solver = np.linalg.solve(damped_hessian, weighted).astype(np.float32)
        self._energy = float(hessian[4, 4])

    def find_pose(self, frame: Frame, initial_pose: MouthPose) -> MouthPose | None:
        """Return the head's pose in `frame`, or None if it is not near `initial_pose`."""
        pose = self._optimise_pose(frame, initial_pose)
        return pose or self._optimise_pose(frame, self._search_translation(frame, initial_pose))

    def _optimise_pose(self, frame: Frame, pose: MouthPose) -> MouthPose | None:
        for _ in range(_MAX_ITERATIONS):
            pixels = _extract_smoothed_face(frame, pose).ravel()
            *motion, gain, bias = (self._solver @ pixels).tolist()
            if gain < 0.3:
                return None
            shift, delta = complex(*motion[:2]) / gain, complex(*motion[2:]) / gain
            if abs(delta) > 0.5:
                return None
            pose = pose.transform_pose(-shift / (1 + delta), 1 / (1 + delta))
            if abs(shift + 1j * _UPPER_FACE.drop * delta) + abs(delta) / 2 < _CONVERGENCE_TOLERANCE:
                break
        pixels -= bias
        relative_norm = math.sqrt(float(pixels * _WEIGHTS @ pixels) / self._energy)
        return pose if gain > _MIN_CORRELATION * relative_norm else None

    def _search_translation(self, frame: Frame, pose: MouthPose) -> MouthPose:
        """Return the best integer-pixel translation, for motion too large for Gauss-Newton."""
        search_image = _SEARCH_REGION.cut(frame, pose)
        template_image = _UPPER_FACE.cut(self._frame, self._pose)
        scores = cv2.matchTemplate(search_image, template_image, cv2.TM_CCOEFF_NORMED)
        x, y = cv2.minMaxLoc(scores)[3]
        search_radius = len(scores) // 2
        return pose.transform_pose(complex(x - search_radius, y - search_radius) * _PIXEL_SIZE)


def _extract_smoothed_face(frame: Frame, pose: MouthPose) -> NDArray[np.float32]:
    image = _UPPER_FACE.cut(frame, pose).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(image, (3, 3), 0))
