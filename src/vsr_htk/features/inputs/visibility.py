"""The one rule for a hidden or motionless mouth. Times are in seconds.

`train`, `validate`, `transcribe` and `lips track` all apply it to a `MouthTrack`.
"""

import numpy as np

from vsr_htk.features.inputs.mouth_track import MouthTrack
from vsr_htk.video.settings import MIN_MOUTH_MOTION

_MIN_USABLE_FRACTION = 0.5  # of an utterance's frames
_MOTION_RADIUS = 1.0  # A frame this near to mouth motion may be part of speech.
_UNCOVERING_RADIUS = 0.35  # Motion this near to a hidden frame may be that of the occluder.


def find_mouth_skip_reason(track: MouthTrack, max_gap: float) -> str | None:
    """Return why no words can be read from `track` as one utterance, or None if they can."""
    gap, usable_count = track.compute_max_gap(), int(track.usable.sum())
    frame_count = len(track.times)
    if frame_count < 2:
        return "has only one frame"
    if gap > max_gap + 1e-6:
        return (
            f"the mouth is not seen for {gap:.1f} seconds, which exceeds "
            f"features.locator.max_gap={max_gap:g}; it is hidden in "
            f"{frame_count - usable_count} of {frame_count} frames"
        )
    if usable_count < _MIN_USABLE_FRACTION * frame_count:
        return (
            f"the mouth is found in {usable_count} of {frame_count} frames, below the minimum of "
            f"{_MIN_USABLE_FRACTION:.0%}"
        )
    if not compute_activity_mask(track).any():
        return "the mouth never moves, as in a still image"
    return None


def describe_missing_mouth(has_face: bool) -> str:
    """Return the skip reason of a video that has no usable frame."""
    if has_face:
        return "no lips were found in any frame: the mouth is hidden"
    return (
        "no face was found in any frame; for video that is cropped to the mouth, set "
        "features.locator.method: whole-frame, or pass --cropped to `transcribe` or `lips`"
    )


def compute_activity_mask(track: MouthTrack) -> np.ndarray:
    """Return, with shape (frame_count,), whether the mouth is seen and moves within a second."""
    is_uncovering = _is_near(track.times, track.times[~track.usable], _UNCOVERING_RADIUS)
    is_moving = ~is_uncovering & (track.motion >= MIN_MOUTH_MOTION)
    return track.usable & _is_near(track.times, track.times[is_moving], _MOTION_RADIUS)


def list_mouth_warnings(track: MouthTrack) -> list[str]:
    """Describe the defects of a usable track: hidden or corrupt frames, a second talker."""
    warnings = []
    if len(hidden_times := track.times[~track.usable]):
        warnings.append(
            f"the mouth is not seen in {len(hidden_times)} of {len(track.times)} frames, "
            f"first at {hidden_times[0]:.2f} s"
        )
    if len(error_times := track.times[track.error_counts > 0]):
        warnings.append(
            f"corrupt or missing frames: {track.error_counts.sum()}, "
            f"first at {error_times[0]:.2f} s"
        )
    if len(talker_times := track.times[track.second_talker]):
        warnings.append(
            f"a second face talks, first at {talker_times[0]:.2f} s; choose one face with "
            "features.locator.face or --face"
        )
    return warnings


def _is_near(times: np.ndarray, event_times: np.ndarray, radius: float) -> np.ndarray:
    """Return whether each of `times` is within `radius` of one of the sorted `event_times`."""
    event_times = np.r_[event_times, np.inf]
    return event_times[np.searchsorted(event_times, times - radius)] <= times + radius
