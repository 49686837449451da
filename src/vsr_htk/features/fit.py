"""Fitting the selected extractors to the training utterances."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vsr_htk.features.arrays import LIP_WEIGHTS_PREFIX, Arrays, add_prefix
from vsr_htk.features.extractors import EXTRACTORS
from vsr_htk.features.frontend import Frontend
from vsr_htk.features.inputs.mouth_track import Segment
from vsr_htk.features.inputs.resampling import SegmentInputs
from vsr_htk.features.inputs.sources import HashedFile, Source, compute_digests
from vsr_htk.features.inputs.track_cache import MouthTrackCache
from vsr_htk.features.inputs.tracking_stats import TrackingStats, find_most_common
from vsr_htk.features.settings import FeatureSettings
from vsr_htk.nn.architectures import PRETRAINED_FRAME_RATE
from vsr_htk.runtime.cache import compute_cache_key
from vsr_htk.utils.sampling import sample_evenly

# These limits bound the time and memory of fitting.
_MAX_UTTERANCES = 1000
_MAX_VALUES = 30_000_000


def fit_frontend(
    settings: FeatureSettings,
    tracks: MouthTrackCache,
    train_sources: Sequence[Source],
    train_stats: Sequence[TrackingStats],
) -> Frontend:
    """Return a front end with the most common frame rate and ROI size of the training set.

    The pretrained network keeps its own frame rate.
    """
    video_rate = find_most_common(stats.frame_rate for stats in train_stats)
    if settings.uses_pretrained_network:
        video_rate = PRETRAINED_FRAME_RATE
    width, height = find_most_common(tuple(stats.roi_size) for stats in train_stats)
    lip_weights = add_prefix(LIP_WEIGHTS_PREFIX, tracks.lip_weights)
    frontend = Frontend(settings, video_rate, (width, height), lip_weights)
    # Registry order makes the order of a model file's arrays independent of `sets`.
    extractors = sorted(settings.extractors, key=lambda each: list(EXTRACTORS).index(each.name))
    data = _TrainingData(frontend, tracks, sample_evenly(train_sources, _MAX_UTTERANCES))

    def fit_extractors() -> Arrays:
        arrays: Arrays = {}
        for extractor in extractors:
            arrays |= extractor.encode_arrays(extractor.fit(data))
        return arrays

    fit_files = [path for extractor in extractors for path in extractor.list_fit_files()]
    key = compute_cache_key(
        frontend.cache_key,
        [source.digests for source in train_sources],
        compute_digests(fit_files, tracks.cache),
    )
    return frontend.add_arrays(tracks.cache.get_or_compute("transforms", key, fit_extractors))


@dataclass(frozen=True, eq=False)
class _TrainingData:
    """The implementation of `extractors.base.TrainingData`."""

    frontend: Frontend
    tracks: MouthTrackCache
    sources: Sequence[Source]

    def collect_samples(self, compute_rows: Callable[[SegmentInputs], np.ndarray]) -> np.ndarray:
        samples = []
        for source in self.sources:
            segments = self.frontend.resample_track(*self.tracks.load_inputs(source))
            rows = np.vstack([compute_rows(inputs) for inputs in segments])
            max_rows = max(_MAX_VALUES // (len(self.sources) * rows.shape[1]), 1)
            samples.append(rows[sample_evenly(range(len(rows)), max_rows)])
        return np.vstack(samples)

    def load_video(self, path: Path) -> SegmentInputs:
        (digest,) = compute_digests([path], self.tracks.cache)
        track = self.tracks.load_track(HashedFile(path, digest))
        return self.frontend.resample_segment(Segment(track, 0, track.end_time))
