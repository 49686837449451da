"""The clean audio of a corpus: the audio aligner's MFCCs, and the waveforms of the `mfcc` set."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vsr_htk.corpus.utterance import Span, Utterance
from vsr_htk.features.arrays import Arrays
from vsr_htk.features.feature_set import FeatureSet, VectorLoader
from vsr_htk.features.inputs.audio_sources import (
    AudioSource,
    MismatchError,
    collect_audio_sources,
    locate_utterance,
    read_usable_samples,
)
from vsr_htk.features.mfcc import DIMENSION, FRAME_PERIOD, SAMPLE_RATE, compute_mfcc
from vsr_htk.features.speech_activity import find_audible_region
from vsr_htk.runtime.cache import Cache, compute_cache_key
from vsr_htk.runtime.hashing import hash_values
from vsr_htk.runtime.workers import Workers
from vsr_htk.utils.errors import InputError
from vsr_htk.video.limits import MAX_UTTERANCE_SECONDS, MAX_VIDEO_SECONDS

if TYPE_CHECKING:
    from vsr_htk.video.audio import AudioTrack


@dataclass(frozen=True, eq=False)
class AudioFeatures(FeatureSet):
    mismatches: dict[str, str]
    """The `skip_reasons` of the utterances whose audio does not fit their video."""
    sources: dict[str, AudioSource]
    sample_digests: dict[str, str]
    """By id, a hash of the decoded samples."""


class Waveform(NamedTuple):
    """One utterance at `SAMPLE_RATE`."""

    samples: np.ndarray
    is_recorded: np.ndarray
    speech: slice
    """The indices of the samples from the start of speech to its end."""


class _Summary(NamedTuple):
    frame_count: int = 0
    start_time: float = 0.0
    sample_digest: str = ""
    skip_reason: str | None = None
    is_mismatch: bool = False


def extract_audio_features(
    utterances: Sequence[Utterance],
    cache: Cache,
    workers: Workers,
    visual: FeatureSet | None = None,
    directory_frame_rate: float = 25.0,
    *,
    video_ids: Collection[str] | None = None,
    keeps_samples: bool = False,
) -> AudioFeatures:
    """Return 39 values every 10 ms, over each utterance's interval in `visual` or in its video.

    Each file is decoded once, however many utterances it holds. `keeps_samples` also caches the
    samples, for `load_waveform`. `video_ids` is as for `collect_audio_sources`.
    """
    extents = _compute_extents(visual) if visual else {}
    sources, skip_reasons = collect_audio_sources(
        utterances, cache, extents, directory_frame_rate, video_ids
    )
    ids_by_path: dict[Path, list[str]] = {}
    for id_, source in sources.items():
        ids_by_path.setdefault(source.file.path, []).append(id_)
    groups = [[sources[id_] for id_ in ids] for ids in ids_by_path.values()]
    summarise = partial(_summarise_group, cache, keeps_samples)
    rows = cache.get_or_compute(
        "audio_groups",
        compute_cache_key(groups, _Summary._fields, keeps_samples),
        lambda: workers.map(summarise, groups, "Reading audio"),
    )
    summaries = {
        id_: _Summary(*row)
        for ids, group_rows in zip(ids_by_path.values(), rows, strict=True)
        for id_, row in zip(ids, group_rows, strict=True)
    }
    skip_reasons |= {id_: each.skip_reason for id_, each in summaries.items() if each.skip_reason}
    usable = {id_: each for id_, each in summaries.items() if not each.skip_reason}
    return AudioFeatures(
        FRAME_PERIOD,
        DIMENSION,
        frame_counts={id_: each.frame_count for id_, each in usable.items()},
        cache_keys={id_: sources[id_].cache_key for id_ in usable},
        skip_reasons=skip_reasons,
        load_vectors=VectorLoader(partial(_load_vectors, cache), sources),
        mismatches={id_: skip_reasons[id_] for id_, each in summaries.items() if each.is_mismatch},
        sources={id_: sources[id_] for id_ in usable},
        sample_digests={id_: each.sample_digest for id_, each in usable.items()},
        start_times={id_: each.start_time for id_, each in usable.items()},
    )


def load_waveform(cache: Cache, source: AudioSource) -> Waveform:
    with ExitStack() as stack:
        entry = _load_entry(cache, source, True, _create_track_getter(stack, cache, [source]))
    hop_length = round(FRAME_PERIOD * SAMPLE_RATE)
    speech = slice(*(hop_length * frame for frame in find_audible_region(entry["vectors"])))
    return Waveform(entry["samples"], entry["is_recorded"], speech)


def _compute_extents(features: FeatureSet) -> Mapping[str, Span]:
    start_times = dict.fromkeys(features.frame_counts, 0.0) | features.start_times
    return {
        id_: Span(start_times[id_], start_times[id_] + frame_count * features.frame_period)
        for id_, frame_count in features.frame_counts.items()
    }


def _summarise_group(
    cache: Cache, keeps_samples: bool, sources: list[AudioSource]
) -> list[_Summary]:
    """Compute and cache the entries of sources that share one audio file."""
    summaries = []
    with ExitStack() as stack:
        get_track = _create_track_getter(stack, cache, sources)
        for source in sources:
            try:
                entry = _load_entry(cache, source, keeps_samples, get_track)
            except InputError as error:
                is_mismatch = isinstance(error, MismatchError)
                summaries.append(_Summary(skip_reason=str(error), is_mismatch=is_mismatch))
            else:
                digest = hash_values(entry["samples"]) if keeps_samples else ""
                frame_count, start_time = len(entry["vectors"]), float(entry["start_time"])
                summaries.append(_Summary(frame_count, start_time, digest))
    return summaries


def _load_vectors(cache: Cache, source: AudioSource) -> np.ndarray:
    with ExitStack() as stack:
        get_track = _create_track_getter(stack, cache, [source])
        return _load_entry(cache, source, False, get_track)["vectors"]


def _create_track_getter(
    stack: ExitStack, cache: Cache, sources: list[AudioSource]
) -> Callable[[], AudioTrack | InputError]:
    """Return a function that decodes the sources' file on its first call."""

    @functools.cache
    def get_track() -> AudioTrack | InputError:
        from vsr_htk.video.audio import open_audio

        has_spans = any(source.file.span for source in sources)
        max_seconds = MAX_VIDEO_SECONDS if has_spans else MAX_UTTERANCE_SECONDS
        try:
            path = sources[0].file.path
            return stack.enter_context(open_audio(path, SAMPLE_RATE, max_seconds, cache.root))
        except InputError as error:
            return error

    return get_track


def _load_entry(
    cache: Cache,
    source: AudioSource,
    keeps_samples: bool,
    get_track: Callable[[], AudioTrack | InputError],
) -> Arrays:
    def compute_entry() -> Arrays:
        if isinstance(track := get_track(), InputError):
            raise track
        extent, origin = locate_utterance(cache, source, track.extent)
        samples, is_recorded = read_usable_samples(source.file.path, track, extent, origin)
        frame_count = max(round((extent.end - extent.start) / FRAME_PERIOD), 1)
        vectors = compute_mfcc(samples, frame_count, is_recorded).astype(np.float32)
        entry = {"vectors": vectors, "start_time": np.array(extent.start)}
        if keeps_samples:
            cache.store("vectors", source.cache_key, entry)  # The aligner need not decode again.
            return entry | {"samples": samples, "is_recorded": is_recorded}
        return entry

    kind = "waveforms" if keeps_samples else "vectors"
    entry: Arrays = cache.get_or_compute(kind, source.cache_key, compute_entry)
    return entry
