"""Frame-by-frame lip contour tracking on located frames."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from vsr_htk.lips.classifiers import Classifier
from vsr_htk.lips.contours import (
    bridge_concavities,
    canonicalise_contour,
    compute_contrast,
    dilate_contour,
    snap_contour,
    touches_border,
)
from vsr_htk.lips.forces import compute_image_force
from vsr_htk.lips.maps import (
    DEFAULT_CONTOUR,
    MAP,
    PIXELS_PER_UNIT,
    compute_inner_contour,
    find_lip_outline,
    shows_lips,
)
from vsr_htk.lips.segmenter import Segmenter
from vsr_htk.lips.settings import SnakeSettings
from vsr_htk.lips.snakes import Snake
from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose

_MIN_FOUND_QUALITY = 0.2
_MIN_UNFLAGGED_QUALITY = 0.6

_BATCH_SIZE = 16  # batching keeps each stage's code and weights in the CPU cache
_START_MARGIN = 1.0  # a snake contracts, so it is initialised slightly outside
_CONTRAST_MARGIN = 2.5
_SNAP_DISTANCES = (6, 3)
_RESTART_QUALITY_RATIO = 0.95  # relative to the quality of the last cold start
_WIDTH_RANGE = (0.35 * PIXELS_PER_UNIT, 1.35 * PIXELS_PER_UNIT)


class LipContours(NamedTuple):
    """One frame's contours in frame pixels: (100, 2), from the right corner, upper lip first.

    If `found` is false, they repeat the last shape found. `flagged` marks those frames and
    unreliable ones. `quality` is the lip map's contrast across the contour, at most 1.
    """

    time: float
    outer: np.ndarray
    inner: np.ndarray | None
    found: bool
    flagged: bool
    quality: float


class _ScoredContour(NamedTuple):
    contour: np.ndarray  # in the lip map's pixels
    quality: float


def track_lips(
    located_frames: Iterable[tuple[Frame, MouthPose]],
    classifier: Classifier,
    settings: SnakeSettings,
    inner: bool = False,
) -> Iterator[tuple[Frame, MouthPose, LipContours]]:
    """Yield every frame with its contours. Only a `Segmenter` produces inner contours."""
    tracker = _Tracker(classifier, settings, inner)
    stream = iter(located_frames)
    is_first_batch = True
    while batch := list(islice(stream, _BATCH_SIZE)):
        is_still, is_first_batch = is_first_batch and len(batch) == 1, False
        images = np.stack([classifier.region.cut(*pair, colour=True) for pair in batch])
        for (frame, mouth), maps in zip(batch, classifier.predict_maps(images, inner), strict=True):
            yield frame, mouth, tracker.track_frame(frame, mouth, maps, is_still)


class _Tracker:
    def __init__(self, classifier: Classifier, settings: SnakeSettings, inner: bool) -> None:
        self._segmenter = classifier if isinstance(classifier, Segmenter) else None
        self._settings = settings
        self._snake = Snake(settings)
        self._tracks_inner = inner and self._segmenter is not None
        self._outer = DEFAULT_CONTOUR
        self._inner = compute_inner_contour(np.zeros((MAP.height, MAP.width)), DEFAULT_CONTOUR)
        self._use_warm_start = False
        self._cold_start_quality = 0.0

    def track_frame(
        self, frame: Frame, mouth: MouthPose, maps: np.ndarray, is_still: bool
    ) -> LipContours:
        candidate, pose = _ScoredContour(self._outer, 0), mouth
        if mouth.found and not (is_still and self._segmenter):
            candidate = self._fit_next(maps[0])
        if mouth.found and self._segmenter and _is_unreliable(candidate):
            maps, pose = self._segmenter.predict_with_tta(frame, mouth)
            candidate = self._fit_cold_start(maps[0], compute_image_force(maps[0], self._settings))
        if self._segmenter and not shows_lips(maps[0]):
            candidate = candidate._replace(quality=0)
        found = candidate.quality >= _MIN_FOUND_QUALITY
        if found:
            self._store_contours(candidate.contour, maps, pose, mouth)
        outer = MAP.to_frame(self._outer, mouth)
        flagged = _is_unreliable(candidate) or touches_border(outer, frame.width, frame.height)
        self._use_warm_start = self._settings.warm_start and not flagged
        inner = MAP.to_frame(self._inner, mouth) if self._tracks_inner else None
        return LipContours(frame.time, outer, inner, found, flagged, candidate.quality)

    def _fit_next(self, lip_map: np.ndarray) -> _ScoredContour:
        force = compute_image_force(lip_map, self._settings)
        if not self._use_warm_start:
            return self._fit_cold_start(lip_map, force)
        warm_fit = self._fit_contour(lip_map, force, self._outer)
        if warm_fit.quality >= _RESTART_QUALITY_RATIO * self._cold_start_quality:
            return warm_fit
        return max(
            warm_fit, self._fit_cold_start(lip_map, force), key=lambda candidate: candidate.quality
        )

    def _fit_cold_start(self, lip_map: np.ndarray, force: np.ndarray) -> _ScoredContour:
        initial_contour = find_lip_outline(lip_map)
        if initial_contour is None:
            return _ScoredContour(self._outer, 0)
        candidate = self._fit_contour(lip_map, force, canonicalise_contour(initial_contour))
        self._cold_start_quality = candidate.quality
        return candidate

    def _fit_contour(
        self, lip_map: np.ndarray, force: np.ndarray, initial_contour: np.ndarray
    ) -> _ScoredContour:
        contour = canonicalise_contour(
            self._snake.fit(force, dilate_contour(initial_contour, _START_MARGIN)).contour
        )
        if self._segmenter:  # its map is precise enough to restore corners that the snake rounds
            for max_distance in _SNAP_DISTANCES:
                contour = snap_contour(lip_map, contour, max_distance)
        else:
            contour = bridge_concavities(contour)
        x = contour[:, 0]
        if not _WIDTH_RANGE[0] < x[0] - x.min() < _WIDTH_RANGE[1]:
            return _ScoredContour(contour, 0)
        return _ScoredContour(
            contour, max(0.0, compute_contrast(lip_map, contour, _CONTRAST_MARGIN))
        )

    def _store_contours(
        self, contour: np.ndarray, maps: np.ndarray, pose: MouthPose, mouth: MouthPose
    ) -> None:
        """Store the contours in the lip map coordinates of `mouth`, which the next frame uses."""

        def convert_pose(points: np.ndarray) -> np.ndarray:
            return points if pose is mouth else MAP.to_region(MAP.to_frame(points, pose), mouth)

        self._outer = convert_pose(contour)
        if self._tracks_inner:
            self._inner = convert_pose(compute_inner_contour(maps[1], contour))


def _is_unreliable(candidate: _ScoredContour) -> bool:
    return candidate.quality < _MIN_UNFLAGGED_QUALITY or touches_border(
        candidate.contour, MAP.width, MAP.height
    )
