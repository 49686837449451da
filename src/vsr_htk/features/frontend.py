"""The front end: the fitted function from a video to feature vectors."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vsr_htk.features.arrays import (
    ADAPTATION_PREFIX,
    AUDIO_LDA_PREFIX,
    BABBLE_ARRAY,
    LDA_PREFIX,
    LIP_WEIGHTS_PREFIX,
    TANDEM_NETWORKS_PREFIX,
    TANDEM_PROJECTION_PREFIX,
    Arrays,
    select_by_prefix,
)
from vsr_htk.features.extractors.base import Extractor
from vsr_htk.features.inputs.mouth_track import MouthTrack, Segment, split_into_segments
from vsr_htk.features.inputs.resampling import SegmentInputs
from vsr_htk.features.inputs.settings import MAX_ROI_SIDE, TrackingSettings
from vsr_htk.features.inputs.visibility import compute_activity_mask
from vsr_htk.features.mfcc import splice_audio_frames
from vsr_htk.features.settings import MAX_FRAME_RATE, FeatureSettings
from vsr_htk.features.transforms.deltas import add_deltas
from vsr_htk.features.transforms.interpolation import compute_frame_centres, interpolate_frames
from vsr_htk.features.transforms.normalisation import apply_cmvn
from vsr_htk.features.transforms.projection import Projection
from vsr_htk.features.transforms.splicing import splice_frames
from vsr_htk.features.transforms.tandem import TandemScorer
from vsr_htk.htk.parameters import Parameters
from vsr_htk.runtime.cache import compute_cache_key
from vsr_htk.utils.errors import VsrError

if TYPE_CHECKING:
    from vsr_htk.video.frame import Frame

_FORMAT_VERSION = 1
_VISIBILITY_RADIUS_SECONDS = 0.25


class VectorBlock(NamedTuple):
    vectors: np.ndarray  # (frame_count, dimension)
    mouth_visible: np.ndarray  # (frame_count,), True near a usable video frame
    mouth_active: np.ndarray  # (frame_count,), True near a frame of `compute_activity_mask`
    track: MouthTrack | None  # the block's video frames, unless only its audio is used
    first_frame_time: float  # of the whole video, in seconds on the file's timeline


@dataclass(frozen=True, eq=False)
class Frontend:
    """Every video is resampled to `video_rate` and its ROIs to `roi_size` (width, height)."""

    settings: FeatureSettings
    video_rate: float
    roi_size: tuple[int, int]
    arrays: Arrays = field(default_factory=dict)  # fitted parameters, named PREFIX/NAME

    @property
    def vector_rate(self) -> float:
        """Feature vectors per second."""
        return self.settings.fixed_rate or self.video_rate

    @property
    def frame_period(self) -> float:
        """Seconds between feature vectors."""
        return 1 / self.vector_rate

    @cached_property
    def cache_key(self) -> str:
        """It identifies the visual vectors."""
        audio_prefixes = BABBLE_ARRAY, f"{AUDIO_LDA_PREFIX}/"
        has_lda = bool(select_by_prefix(LDA_PREFIX, self.arrays))
        return compute_cache_key(
            self.settings.dump_extraction_settings(),
            self.video_rate,
            self.roi_size,
            {name: x for name, x in self.arrays.items() if not name.startswith(audio_prefixes)},
            self.settings.lda.context if has_lda else None,
        )

    @cached_property
    def tandem_scorer(self) -> TandemScorer | None:
        """The tandem networks, or None if none were trained."""
        arrays = select_by_prefix(TANDEM_NETWORKS_PREFIX, self.arrays)
        return TandemScorer(arrays, self.settings.tandem) if arrays else None

    def add_arrays(self, arrays: Arrays) -> Frontend:
        """Return a copy that also has `arrays`."""
        return replace(self, arrays=self.arrays | arrays)

    def extract_vectors(self, video: Path) -> np.ndarray:
        """Return vectors of shape (frame_count, dimension), equal to those of a training run.

        Raise InputError if no frame of `video` shows a face.
        """
        return np.vstack([block.vectors for block in self.stream_vectors(video)])

    def stream_vectors(
        self,
        video: Path,
        frames: Iterable[Frame] | None = None,
        tracking_settings: TrackingSettings | None = None,
    ) -> Iterator[VectorBlock]:
        """Yield the vectors of `video` in blocks of about 30 seconds, in bounded memory.

        If `frames` is given, `video` only names them in errors.
        """
        from vsr_htk.features.inputs.tracking import track_frames
        from vsr_htk.video.decode import read_frames

        if self.settings.input_spec.supplied:
            raise VsrError("This model was trained on supplied vectors, so it cannot read video.")
        lip_weights = select_by_prefix(LIP_WEIGHTS_PREFIX, self.arrays)
        settings = tracking_settings or self.settings.tracking_settings
        stream = iter(
            read_frames(video, settings.locator.folder_rate) if frames is None else frames
        )
        first_frame = next(stream)
        blocks = track_frames(chain([first_frame], stream), video, settings, lip_weights)
        for segment in split_into_segments(blocks):
            track, start_time, end_time = segment
            yield VectorBlock(
                self._compute_segment_vectors(segment, None),
                _resample_mask(segment, track.usable, self.vector_rate),
                _resample_mask(segment, compute_activity_mask(track), self.vector_rate),
                track.select_frames((start_time <= track.times) & (track.times < end_time)),
                first_frame.time,
            )

    def compute_vectors(self, track: MouthTrack, supplied: Parameters | None) -> np.ndarray:
        """Return the float32 vectors of one utterance, with shape (frame_count, dimension)."""
        segments = split_into_segments([track])
        return np.vstack([self._compute_segment_vectors(each, supplied) for each in segments])

    def resample_segment(
        self, segment: Segment, supplied: Parameters | None = None
    ) -> SegmentInputs:
        return SegmentInputs(segment, self.video_rate, self.roi_size, supplied)

    def resample_track(self, track: MouthTrack, supplied: Parameters | None) -> list[SegmentInputs]:
        """Return the inputs of each segment of one utterance."""
        return [self.resample_segment(each, supplied) for each in split_into_segments([track])]

    def splice_for_lda(self, vectors: np.ndarray) -> np.ndarray:
        """Splice each vector with those of the `lda.context` video frames on each side."""
        stride = max(round(self.vector_rate / self.video_rate), 1)
        return splice_frames(vectors, self.settings.lda.context, stride)

    def project_audio(self, vectors: np.ndarray) -> np.ndarray:
        """Return the audio stream, given the vectors of `mfcc.compute_audio_frames`."""
        if self.settings.mfcc.lda_dimension is None:
            return vectors
        with _report_mismatched_arrays():
            projection = Projection.from_arrays(select_by_prefix(AUDIO_LDA_PREFIX, self.arrays))
            projected = projection(splice_audio_frames(vectors, self.vector_rate))
            return _require_finite(projected.reshape(len(vectors), self.settings.mfcc.dimension))

    def to_stored(self) -> tuple[dict[str, Any], Arrays]:
        """Return the `frontend` object of model.json, and the arrays."""
        header = {
            "version": _FORMAT_VERSION,
            "video_rate": self.video_rate,
            "size": list(self.roi_size),
            "settings": self.settings.model_dump(mode="json"),
        }
        return header, self.arrays

    @classmethod
    def from_stored(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Frontend:
        """Invert `to_stored`. No path in the stored settings is ever opened."""
        try:
            if header["version"] != _FORMAT_VERSION:
                raise ValueError(f"version={header['version']}, expected {_FORMAT_VERSION}")
            rate, (width, height) = float(header["video_rate"]), map(int, header["size"])
            if not 0 < rate <= MAX_FRAME_RATE:
                raise ValueError(f"video_rate={rate:g} is outside (0, {MAX_FRAME_RATE}]")
            if not (0 < width <= MAX_ROI_SIDE and 0 < height <= MAX_ROI_SIDE):
                raise ValueError(f"size={width}x{height} has a side outside [1, {MAX_ROI_SIDE}]")
            settings = FeatureSettings.model_validate(_upgrade_settings(header["settings"]))
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise VsrError(f"The stored feature settings cannot be used: {error}") from error
        return cls(settings, rate, (width, height), dict(arrays))

    def _compute_segment_vectors(self, segment: Segment, supplied: Parameters | None) -> np.ndarray:
        """Compute vectors over the padded segment, then drop those of the overlap."""
        frames = segment.compute_frame_range(self.vector_rate)
        padded_frames = segment.compute_padded_frame_range(self.vector_rate)
        times = compute_frame_centres(padded_frames, self.vector_rate)
        inputs = self.resample_segment(segment, supplied)
        with _report_mismatched_arrays():
            vectors = self._compute_vectors_at(times, inputs)
            if arrays := select_by_prefix(ADAPTATION_PREFIX, self.arrays):
                vectors = Projection.from_arrays(arrays)(vectors)
            _require_finite(vectors)
        offset = padded_frames.start
        return vectors[frames.start - offset : frames.stop - offset].astype(np.float32)

    def _compute_vectors_at(self, times: np.ndarray, inputs: SegmentInputs) -> np.ndarray:
        if self.tandem_scorer:
            scores, score_times = self.tandem_scorer.compute_scores(inputs)
            arrays = select_by_prefix(TANDEM_PROJECTION_PREFIX, self.arrays)
            return interpolate_frames(Projection.from_arrays(arrays)(scores), score_times, times)
        extractors = self.settings.extractors
        vectors = np.hstack([self._run_extractor(each, inputs, times) for each in extractors])
        if arrays := select_by_prefix(LDA_PREFIX, self.arrays):
            return Projection.from_arrays(arrays)(self.splice_for_lda(vectors))
        return vectors

    def _run_extractor(
        self, extractor: Extractor[Any], inputs: SegmentInputs, times: np.ndarray
    ) -> np.ndarray:
        """Return one feature set at `times`, normalised and with its deltas."""
        vectors = extractor.extract(inputs, extractor.decode_arrays(self.arrays))
        vectors = apply_cmvn(vectors, extractor.settings.normalise)
        frame_times = extractor.get_frame_times(inputs)
        orders, deltas = extractor.settings.orders, self.settings.deltas
        if deltas.after_interpolation:
            return add_deltas(interpolate_frames(vectors, frame_times, times), orders, deltas)
        return interpolate_frames(add_deltas(vectors, orders, deltas), frame_times, times)


@contextmanager
def _report_mismatched_arrays() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        message = f"The fitted feature arrays do not match their settings ({error})."
        raise VsrError(message) from error


def _require_finite(vectors: np.ndarray) -> np.ndarray:
    if vectors.ndim != 2 or not np.isfinite(vectors).all():
        raise ValueError(f"the output of shape {vectors.shape} is not a finite matrix")
    return vectors


def _resample_mask(segment: Segment, mask: np.ndarray, rate: float) -> np.ndarray:
    """Return, for each of the segment's vectors, whether a video frame in `mask` is near it."""
    times = compute_frame_centres(segment.compute_frame_range(rate), rate)
    mask_times = np.r_[segment.track.times[mask], np.inf]
    next_times = mask_times[np.searchsorted(mask_times, times - _VISIBILITY_RADIUS_SECONDS)]
    return next_times < times + _VISIBILITY_RADIUS_SECONDS


def _upgrade_settings(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    """A whole-frame model that was stored without `use_whole_frame` was trained on a subregion."""
    if stored["locator"]["method"] != "whole-frame":
        return stored
    return {**stored, "region": {"use_whole_frame": False, **stored["region"]}}
