"""A single pass over a video: decode it, locate the mouth, crop ROIs and track contours.

Importing this module loads PyAV, OpenCV and numba.
"""

from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vsr_htk.features.arrays import Arrays
from vsr_htk.features.inputs.mouth_track import MouthTrack
from vsr_htk.features.inputs.settings import (
    MAX_ROI_SIDE,
    ContourSpec,
    TrackingSettings,
)
from vsr_htk.features.inputs.visibility import describe_missing_mouth
from vsr_htk.lips.classifiers import build_classifier
from vsr_htk.lips.occlusion import locate_visible_lips
from vsr_htk.utils.errors import InputError, VsrError
from vsr_htk.video.frame import Frame, rebase_frames
from vsr_htk.video.locate import WHOLE_FRAME_SPAN
from vsr_htk.video.region import MouthPose, Region, WholeFrameRegion
from vsr_htk.video.settings import LocatorSettings

_FRAMES_PER_BLOCK = 250
_MIN_ROI_SIDE = 12
NO_CONTOURS = np.empty((0, 0, 2), np.float32)


class TrackedFrame(NamedTuple):
    frame: Frame
    mouth: MouthPose
    contours: np.ndarray
    usable: bool
    flagged: bool


def track_frames(
    video_frames: Iterable[Frame], video: Path, settings: TrackingSettings, lip_weights: Arrays
) -> Iterator[MouthTrack]:
    """Yield consecutive blocks of frames, then raise InputError if no frame was usable."""
    video_frames = rebase_frames(video_frames)
    if settings.contours:
        frames = _track_contours(video_frames, settings.locator, settings.contours, lip_weights)
    else:
        frames = (
            TrackedFrame(frame, mouth, NO_CONTOURS, mouth.found, False)
            for frame, mouth in locate_visible_lips(video_frames, settings.locator)
        )
    has_face = has_usable_frame = False
    for track in build_track_blocks(frames, settings):
        has_face |= bool(track.face_found.any())
        has_usable_frame |= bool(track.usable.any())
        yield track
    if not has_usable_frame:
        is_cropped = settings.locator.method == "whole-frame"
        raise InputError(video, describe_missing_mouth(has_face or is_cropped))


def build_track_blocks(
    frames: Iterable[TrackedFrame], settings: TrackingSettings | None
) -> Iterator[MouthTrack]:
    """Yield blocks that do not retain the full images. Without `settings`, the ROIs are empty."""
    for block in batched(_crop_rois(frames, settings), _FRAMES_PER_BLOCK, strict=False):
        yield MouthTrack(*map(np.array, zip(*block, strict=True)))


def create_region(settings: TrackingSettings, mouth: MouthPose) -> Region:
    """Return the region to crop. With `commonest_size`, it has the video's native resolution."""
    region = settings.region
    is_whole = settings.locator.method == "whole-frame" and region.use_whole_frame
    width, height, span = region.width, region.height, WHOLE_FRAME_SPAN if is_whole else region.span
    if region.commonest_size:
        zoom = round(span * mouth.scale) / width
        zoom = min(max(zoom, _MIN_ROI_SIDE / min(width, height)), MAX_ROI_SIDE / max(width, height))
        width, height = round(zoom * width), round(zoom * height)
    return (WholeFrameRegion if is_whole else Region)(width, height, span, region.drop)


def _crop_rois(
    frames: Iterable[TrackedFrame], settings: TrackingSettings | None
) -> Iterator[tuple[Any, ...]]:
    """Yield each frame's values of the `MouthTrack` fields."""
    region = None
    for frame, mouth, contours, usable, flagged in frames:
        if region is None and settings:
            region = create_region(settings, mouth)
        roi = region.cut(frame, mouth) if region else ()
        yield frame.time, mouth, roi, contours, usable, flagged, frame.error_count


def _track_contours(
    frames: Iterable[Frame], locator: LocatorSettings, spec: ContourSpec, lip_weights: Arrays
) -> Iterator[TrackedFrame]:
    from vsr_htk.lips.tracker import track_lips

    classifier = build_classifier(lip_weights)
    located = locate_visible_lips(frames, locator, classifier)
    for frame, mouth, lips in track_lips(located, classifier, spec.lips.snake, spec.inner):
        if spec.inner and lips.inner is None:
            raise VsrError(
                f"The lip classifier {spec.lips.classifier} finds no inner contour; use `robust`."
            )
        contours = np.array([lips.outer, lips.inner] if spec.inner else [lips.outer], np.float32)
        yield TrackedFrame(frame, mouth, contours, lips.found, lips.flagged)
