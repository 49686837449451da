"""The track of one face.

The head is tracked rigidly from frame to frame. The mouth is measured periodically, and its offset
from the head is averaged over a window of seconds, so that speech does not move the region.
"""

from collections import deque

from vsr_htk.video.align import refine_pose
from vsr_htk.video.frame import Frame
from vsr_htk.video.head import HeadTemplate
from vsr_htk.video.region import MouthPose
from vsr_htk.video.verify import Detection, are_similar, is_fixed_point, verify_pose

SMOOTHING_RADIUS = 2.5  # Seconds, as are the next three constants.
_MEASUREMENT_INTERVAL = 0.46
_VERIFICATION_TIMEOUT = 4.5
_VERIFICATION_INTERVAL = 3.0
_MAX_JUMP = 0.1  # Face units, between two measurements of the mouth.


class FaceTrack:
    """An uninterrupted track of one face."""

    def __init__(self, frame: Frame, detection: Detection) -> None:
        self.head, self._mirrored = detection.pose, detection.mirrored
        self.template = HeadTemplate(frame, self.head)
        self._verification_time = frame.time
        # Each measurement's time, and the mouth's shift and complex factor relative to the head.
        self._measurements = deque([(frame.time, 0j, 1 + 0j)])

    def update_pose(self, frame: Frame) -> bool:
        """Track the head into the next frame. Return False if the track is lost."""
        head = self.template.find_pose(frame, self.head)
        if head is None:
            return False
        self.head = head
        time, shift, factor = self._measurements[-1]
        if frame.time - time < _MEASUREMENT_INTERVAL:
            return True
        if mouth := self._measure_mouth(frame, head.transform_pose(shift, factor)):
            shift, factor = (mouth.centre - head.centre) / head.axis, mouth.axis / head.axis
        self._measurements.append((frame.time, shift, factor))
        while self._measurements[0][0] < frame.time - 3 * SMOOTHING_RADIUS:
            self._measurements.popleft()  # `estimate_mouth` is not called for an unselected face.
        self.template = HeadTemplate(frame, head)
        has_drifted = abs(shift) > 0.3 or abs(factor - 1) > 0.3
        return not has_drifted and frame.time - self._verification_time < _VERIFICATION_TIMEOUT

    def _measure_mouth(self, frame: Frame, expected: MouthPose) -> MouthPose | None:
        """Return the mouth's pose, or None if `expected` is more reliable."""
        head, mouth = self.head, refine_pose(frame, expected, mirrored=self._mirrored)
        # An occluded mouth gives an outlier, which would displace the regions of nearby frames.
        is_outlier = abs(mouth.centre - expected.centre) > _MAX_JUMP * head.scale
        # The aligner can also approach a false fixed point in small steps.
        offset = max(abs(mouth.centre - head.centre), abs(mouth.axis - head.axis))
        is_due = frame.time - self._verification_time > _VERIFICATION_INTERVAL
        if not (is_outlier or is_due or offset > _MAX_JUMP * head.scale):
            return mouth
        detection = verify_pose(frame, expected, mouth, self._mirrored)
        if detection is None:
            return None if is_outlier else mouth
        self._verification_time = frame.time
        if detection.pose != mouth:
            return None if are_similar(expected, detection.pose) else detection.pose
        # The network also confirms a face whose mouth is covered.
        return mouth if not is_outlier or is_fixed_point(frame, mouth, self._mirrored) else None

    def estimate_mouth(self, time: float, head: MouthPose, end_time: float) -> MouthPose:
        """Return the mouth pose for `head`, smoothed over the measurements up to `end_time`.

        `time` must not decrease between calls.
        """
        while len(self._measurements) > 1 and self._measurements[0][0] < time - SMOOTHING_RADIUS:
            self._measurements.popleft()
        weight_sum, shift_sum, factor_sum = 0.0, 0j, 0j
        for measurement_time, shift, factor in self._measurements:
            if measurement_time > end_time and weight_sum:
                break
            weight = max(1 - ((measurement_time - time) / SMOOTHING_RADIUS) ** 2, 1e-6)
            weight_sum += weight
            shift_sum += weight * shift
            factor_sum += weight * factor
        return head.transform_pose(shift_sum / weight_sum, factor_sum / weight_sum)
