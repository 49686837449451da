"""Detection of a hand, mask or other object over the lips, without tracking their contours."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from vsr_htk.lips.classifiers import Classifier, load_robust_classifier
from vsr_htk.lips.maps import shows_lips
from vsr_htk.lips.segmenter import Segmenter
from vsr_htk.video.frame import Frame
from vsr_htk.video.locate import locate
from vsr_htk.video.region import MouthPose, Region
from vsr_htk.video.settings import LocatorSettings

_PROBE_INTERVAL = 0.46  # seconds
_MAX_GROUP_SIZE = 16  # frames
_THUMBNAIL = Region(16, 12, 1.0)
# Correlations with the last thumbnail in which the segmenter found lips.
_MIN_SAME_LIPS_SIMILARITY, _MAX_CHANGED_SIMILARITY = 0.75, 0.3

LocatedFrame = tuple[Frame, MouthPose]


def locate_visible_lips(
    frames: Iterable[Frame], settings: LocatorSettings, classifier: Classifier | None = None
) -> Iterator[LocatedFrame]:
    """Yield the output of `locate`, with the frames whose lips are hidden marked `covered`.

    `classifier` is the one that will track contours, if any. A segmenter tests every frame itself.
    """
    located = locate(frames, settings)
    if isinstance(classifier, Segmenter):
        return located
    return _OcclusionDetector(settings.method == "whole-frame").mark_covered_frames(located)


class _OcclusionDetector:
    """Probes the last frame of each group, and every frame where the probes' results change."""

    def __init__(self, is_cropped: bool) -> None:
        self._segmenter = load_robust_classifier()
        self._is_cropped = is_cropped
        self._last_lip_thumbnail: np.ndarray | None = None

    def mark_covered_frames(self, located: Iterable[LocatedFrame]) -> Iterator[LocatedFrame]:
        was_covered = False
        for group in _group_frames(located):
            is_covered = self._is_covered(*group[-1])
            is_uniform = is_covered == was_covered and group[-1][1].found
            for frame, mouth in group:
                if mouth.found and (is_covered if is_uniform else self._is_covered(frame, mouth)):
                    yield frame, mouth._replace(found=False, covered=True)
                else:
                    yield frame, mouth
            was_covered = is_covered

    def _is_covered(self, frame: Frame, mouth: MouthPose) -> bool:
        if not mouth.found:
            return False
        thumbnail, similarity = _THUMBNAIL.cut(frame, mouth), 0.0
        if self._last_lip_thumbnail is not None:
            scores = cv2.matchTemplate(thumbnail, self._last_lip_thumbnail, cv2.TM_CCOEFF_NORMED)
            similarity = scores.item()
        if similarity >= _MIN_SAME_LIPS_SIMILARITY:
            return False
        if self._finds_lips(frame, mouth):
            self._last_lip_thumbnail = thumbnail
            return False
        # A crop may be framed so that the segmenter fails, so only a change counts as occlusion.
        has_changed = self._last_lip_thumbnail is not None and similarity < _MAX_CHANGED_SIMILARITY
        return has_changed or not self._is_cropped

    def _finds_lips(self, frame: Frame, mouth: MouthPose) -> bool:
        """Apply the contour tracker's test: one view, and if that fails, the average of several."""
        image = self._segmenter.region.cut(frame, mouth, colour=True)
        if shows_lips(self._segmenter.predict_maps(image[None])[0, 0]):
            return True
        return shows_lips(self._segmenter.predict_with_tta(frame, mouth)[0][0])


def _group_frames(located: Iterable[LocatedFrame]) -> Iterator[list[LocatedFrame]]:
    """Yield the first frame alone, and then groups that last `_PROBE_INTERVAL`."""
    group: list[LocatedFrame] = []
    probe_time = -np.inf
    for frame, mouth in located:
        group.append((frame, mouth))
        if frame.time - probe_time >= _PROBE_INTERVAL or len(group) == _MAX_GROUP_SIZE:
            yield group
            group, probe_time = [], frame.time
    if group:
        yield group
