"""The audio file of each utterance, and the samples that cover it on its video's timeline."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vsr_htk.corpus.utterance import Span, Utterance
from vsr_htk.features.inputs.sources import HashedFile, require_readable
from vsr_htk.features.inputs.timeline import find_origin, load_video_extent
from vsr_htk.features.mfcc import FRAME_PERIOD, SAMPLE_RATE
from vsr_htk.runtime.cache import Cache, compute_cache_key
from vsr_htk.utils.errors import InputError
from vsr_htk.video.limits import MAX_UTTERANCE_SECONDS, check_duration

if TYPE_CHECKING:
    from vsr_htk.video.audio import AudioTrack

# Audio that covers less of its utterance lacks words, so it cannot be aligned correctly.
_MIN_RECORDED_FRACTION = 0.6
_MIN_DURATION_SECONDS = 10 * FRAME_PERIOD
# A separate file has no timestamps in common with its video, so only its duration places it.
_MAX_SEPARATE_MISMATCH = 0.15  # seconds
_MAX_EMBEDDED_MISMATCH = 0.5  # seconds, or 10% of the video


class MismatchError(InputError):
    """The audio is readable, but does not fit its video."""


class AudioSource(NamedTuple):
    file: HashedFile
    video: HashedFile | None  # None if no video file is read.
    visual_extent: Span | None  # What the visual vectors cover, on the file's timeline.
    frame_rate: float  # For a directory of images.

    @property
    def cache_key(self) -> str:
        video_digest = self.video.digest if self.video else None
        return compute_cache_key(
            "mfcc", self.file.cache_key, video_digest, self.visual_extent, self.frame_rate
        )


def collect_audio_sources(
    utterances: Sequence[Utterance],
    cache: Cache,
    visual_extents: Mapping[str, Span],
    frame_rate: float,
    video_ids: Collection[str] | None = None,
) -> tuple[dict[str, AudioSource], dict[str, str]]:
    """Return the sources of the utterances with readable files, and the others' skip reasons.

    With `video_ids`, the video of any other utterance is not read.
    """
    readable, skip_reasons = [], {}
    for utterance in utterances:
        try:
            if utterance.audio is None:
                raise InputError(utterance.video, "has no associated audio")
            audio, video = require_readable(utterance.audio), None
            if os.path.lexists(utterance.video) and (
                video_ids is None or utterance.id in video_ids
            ):
                video = require_readable(utterance.video)
            readable.append((utterance, audio, video))
        except InputError as error:
            skip_reasons[utterance.id] = str(error)
    digests = cache.hash_files({path for _, *paths in readable for path in paths if path})
    sources = {
        utterance.id: AudioSource(
            HashedFile(audio, digests[audio], utterance.span),
            HashedFile(video, digests[video]) if video else None,
            visual_extents.get(utterance.id),
            frame_rate,
        )
        for utterance, audio, video in readable
    }
    return sources, skip_reasons


def locate_utterance(cache: Cache, source: AudioSource, audio: Span) -> tuple[Span, float]:
    """Return the utterance's interval and the audio file's time 0, on the video file's timeline.

    Raise InputError if `audio`, the extent of the audio in its own file, does not fit the video.
    """
    path, digest, span = source.file
    if source.visual_extent and not span:
        video = source.visual_extent
    elif source.video:
        video = load_video_extent(source.video, source.frame_rate, cache)
    else:
        video = Span(0.0, audio.end)
    duration, video_duration = audio.end - audio.start, video.end - video.start
    if source.video and source.video.digest == digest:
        mismatch = min(abs(audio.end - video.end), abs(duration - video_duration))
        origin = 0.0 if mismatch <= max(_MAX_EMBEDDED_MISMATCH, video_duration / 10) else None
    else:
        origin = find_origin(audio.end, span, video, _MAX_SEPARATE_MISMATCH)
    if origin is None:
        comparison = "shorter" if duration < video_duration else "longer"
        raise MismatchError(
            path,
            f"its audio lasts {duration:.2f} s, which is {comparison} than its video's "
            f"{video_duration:.2f} s, so their times may differ; cut both at the same times",
        )
    return source.visual_extent or span or video, origin


def read_usable_samples(
    path: Path, track: AudioTrack, extent: Span, origin: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples of `extent`, and whether each was recorded.

    Raise InputError if they cannot hold the utterance's speech.
    """
    duration = extent.end - extent.start
    check_duration(path, duration, MAX_UTTERANCE_SECONDS)
    samples, is_recorded = track.read_samples(Span(extent.start - origin, extent.end - origin))
    audio_duration = is_recorded.sum() / SAMPLE_RATE
    if audio_duration < _MIN_RECORDED_FRACTION * duration:
        raise MismatchError(
            path,
            f"its audio covers {audio_duration:.1f} s, less than {_MIN_RECORDED_FRACTION:.0%} of "
            f"the utterance from {extent.start:.2f} to {extent.end:.2f} s",
        )
    if audio_duration < _MIN_DURATION_SECONDS:
        cause = f"its audio lasts {audio_duration:.2f} s; the minimum is {_MIN_DURATION_SECONDS} s"
        raise InputError(path, cause)
    if not samples.any() or not np.isfinite(samples).all():
        raise InputError(path, "its audio is silent or has non-finite samples")
    return samples, is_recorded
