"""The feature vectors of a corpus, which stay in the cache until an utterance is loaded."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from vsr_htk.features.frontend import Frontend
from vsr_htk.features.inputs.overlays import write_overlays
from vsr_htk.features.inputs.sources import Source
from vsr_htk.features.inputs.track_cache import MouthTrackCache
from vsr_htk.runtime.cache import Cache, compute_cache_key
from vsr_htk.runtime.workers import Workers


@dataclass(frozen=True, eq=False)
class FeatureSet:
    """Each mapping is keyed by utterance id. An utterance is either skipped or has vectors."""

    frame_period: float
    """Seconds between vectors."""
    dimension: int
    frame_counts: dict[str, int]
    """The number of vectors in each utterance."""
    cache_keys: dict[str, str]
    """Cache keys, which change whenever an utterance's vectors can."""
    skip_reasons: dict[str, str]
    """The reason for each skipped utterance."""
    load_vectors: Callable[[str], np.ndarray]
    """Returns an utterance's float32 vectors, of shape (frame_count, dimension)."""
    start_times: dict[str, float] = field(default_factory=dict, kw_only=True)
    """The time at which the first vector starts, in seconds on the file's timeline."""
    stream_widths: Mapping[str, int] = field(default_factory=dict, kw_only=True)
    """The column counts of `video` and `audio`, in column order. Empty means `video` alone."""
    missing_streams: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """By id, the stream that a dev or test utterance lacks. Its columns are zeros."""


@dataclass(frozen=True, eq=False)
class VisualFeatures(FeatureSet):
    frontend: Frontend
    tracks: MouthTrackCache
    sources: dict[str, Source]
    tracking_counts: dict[str, dict[str, int]]
    """Each speaker's counts of `clips`, `frames`, and `found` and `flagged` frames.

    With the nostril locator, `fallback` counts the frames without nostrils, and `held` the
    utterances in which they were tracked.
    """
    video_warnings: dict[str, str] = field(default_factory=dict)
    """By id, the defects of a usable video: hidden or corrupt frames, or a second talker."""

    def write_overlays(self, output_directory: Path) -> dict[str, Path]:
        """Write JPEG images of the tracking, one per speaker. Return the paths by speaker."""
        return write_overlays(self.tracks, list(self.sources.values()), output_directory)


@dataclass(frozen=True, eq=False)
class VectorLoader[Input]:
    """Calls `load` with the input of an utterance id. Unlike a closure, it can be pickled."""

    load: Callable[[Input], np.ndarray]
    inputs: Mapping[str, Input]

    def __call__(self, utterance_id: str) -> np.ndarray:
        return self.load(self.inputs[utterance_id])


def compute_visual_features(
    frontend: Frontend,
    tracks: MouthTrackCache,
    sources: Mapping[str, Source],
    skip_reasons: dict[str, str],
    tracking_counts: dict[str, dict[str, int]],
    workers: Workers,
) -> VisualFeatures:
    """Apply `frontend` to every source in parallel, and cache the vectors."""
    keys = {id_: _compute_vector_key(frontend, source) for id_, source in sources.items()}
    summarise = partial(_summarise_vectors, frontend, tracks)
    summaries = tracks.cache.get_or_compute(
        "vector_summaries",
        compute_cache_key(list(keys.values())),
        lambda: workers.map(summarise, list(sources.values()), "Computing features"),
    )
    summary_by_id = dict(zip(sources, summaries, strict=True))
    return VisualFeatures(
        frame_period=frontend.frame_period,
        dimension=summaries[0][1] if summaries else 0,
        frame_counts={id_: count for id_, (count, _, _) in summary_by_id.items()},
        start_times={id_: time for id_, (_, _, time) in summary_by_id.items()},
        cache_keys=keys,
        skip_reasons=skip_reasons,
        load_vectors=VectorLoader(partial(_load_vectors, frontend, tracks), sources),
        frontend=frontend,
        tracks=tracks,
        sources=dict(sources),
        tracking_counts=tracking_counts,
    )


def get_or_compute_vectors(cache: Cache, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    return cache.get_or_compute("vectors", key, lambda: {"vectors": compute()})["vectors"]


def _compute_vector_key(frontend: Frontend, source: Source) -> str:
    return compute_cache_key(frontend.cache_key, source.digests)


def _load_vectors(frontend: Frontend, tracks: MouthTrackCache, source: Source) -> np.ndarray:
    return get_or_compute_vectors(
        tracks.cache,
        _compute_vector_key(frontend, source),
        lambda: frontend.compute_vectors(*tracks.load_inputs(source)),
    )


def _summarise_vectors(
    frontend: Frontend, tracks: MouthTrackCache, source: Source
) -> tuple[int, int, float]:
    """Return the frame count, the dimension and the start time."""
    frame_count, dimension = _load_vectors(frontend, tracks, source).shape
    return frame_count, dimension, tracks.load_start_time(source)
