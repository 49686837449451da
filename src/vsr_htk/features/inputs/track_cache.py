"""Loading an utterance's inputs, with mouth tracks cached by video content."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vsr_htk.features.arrays import Arrays
from vsr_htk.features.inputs.mouth_track import MouthTrack
from vsr_htk.features.inputs.settings import SuppliedSpec, TrackingSettings
from vsr_htk.features.inputs.sources import HashedFile, Source
from vsr_htk.features.inputs.supplied import cut_vectors, read_supplied_vectors
from vsr_htk.features.inputs.timeline import find_origin, load_video_extent
from vsr_htk.htk.parameters import Parameters
from vsr_htk.runtime.cache import Cache, compute_cache_key
from vsr_htk.runtime.workers import Workers
from vsr_htk.utils.errors import InputError
from vsr_htk.video.limits import MAX_UTTERANCE_SECONDS

if TYPE_CHECKING:
    from vsr_htk.video.frame import Frame

_MAX_DURATION_MISMATCH = 0.1  # seconds, between supplied vectors and their video
_SHARDS_PER_WORKER = 4


class MouthTrackCache:
    """Decodes and tracks each video once, whichever extractors use the track."""

    def __init__(
        self,
        settings: TrackingSettings,
        supplied_spec: SuppliedSpec | None,
        lip_weights: Arrays,
        cache: Cache,
    ) -> None:
        self.settings = settings
        self.supplied_spec = supplied_spec
        self.lip_weights = lip_weights
        self.cache = cache
        contours = settings.contours
        self.cache_key = compute_cache_key(
            settings.locator.model_dump(exclude={"max_gap"}),  # It only decides what is skipped.
            settings.region,
            MouthTrack._fields,
            [contours.lips.snake, contours.inner, lip_weights] if contours else None,
        )

    def track_spans(self, sources: Iterable[Source], workers: Workers) -> None:
        """Cache the tracks of all spans, in one pass over each recording.

        With several workers, each takes consecutive spans and starts at the keyframe before them.
        """
        recordings: dict[Path, set[HashedFile]] = {}
        for source in sources:
            if (video := source.video) and video.span and not self._is_cached(video):
                recordings.setdefault(video.path, set()).add(video)
        shard_count = 1 if workers.jobs == 1 else _SHARDS_PER_WORKER * workers.jobs
        shard_size = math.ceil(sum(map(len, recordings.values())) / shard_count)
        shards = [
            shard
            for videos in recordings.values()
            for shard in batched(sorted(videos), shard_size, strict=False)
        ]
        workers.map(self._track_shard, shards, "Tracking mouths in recordings")

    def load_track(self, video: HashedFile) -> MouthTrack:
        """Return the track of `video`, with times from its first frame."""
        entry = self._load_entry(video)
        return MouthTrack(*(entry[name] for name in MouthTrack._fields))

    def load_start_time(self, source: Source) -> float:
        """Return the time of the source's first frame, in seconds on the file's timeline."""
        if source.video:
            return float(self._load_entry(source.video)["start_time"])
        return source.supplied.span.start if source.supplied and source.supplied.span else 0.0

    def load_inputs(self, source: Source) -> tuple[MouthTrack, Parameters | None]:
        """Return the source's mouth track, and its supplied vectors if it has any.

        Vectors that cover the whole recording are cut to the utterance.
        """
        if source.supplied is None or self.supplied_spec is None:
            assert source.video is not None
            return self.load_track(source.video), None
        path, _, span = source.supplied
        supplied = read_supplied_vectors(path, self.supplied_spec.rate)
        duration = len(supplied.vectors) * supplied.frame_period
        if source.video is None:
            if span and abs(span.end - span.start - duration) > _MAX_DURATION_MISMATCH:
                if duration < span.end - _MAX_DURATION_MISMATCH:
                    raise InputError(
                        path,
                        f"its {duration:.2f} s neither match nor contain the span from "
                        f"{span.start:.2f} to {span.end:.2f} s",
                    )
                supplied = cut_vectors(path, supplied, span.start, span.end - span.start)
            rate = 1 / supplied.frame_period
            return MouthTrack.create_timeline(len(supplied.vectors), rate), supplied
        track = self.load_track(source.video)
        if abs(duration - track.end_time) <= _MAX_DURATION_MISMATCH:
            return track, supplied
        extent = load_video_extent(source.video, self.settings.locator.folder_rate, self.cache)
        origin = find_origin(duration, span, extent, _MAX_DURATION_MISMATCH)
        if origin is None:
            raise InputError(
                path,
                f"its duration of {duration:.2f} s differs from the video's {track.end_time:.2f} s "
                f"by more than {_MAX_DURATION_MISMATCH} s",
            )
        start_time = self.load_start_time(source) - origin
        return track, cut_vectors(path, supplied, start_time, track.end_time)

    def _compute_key(self, video: HashedFile) -> str:
        return compute_cache_key(self.cache_key, video.cache_key)

    def _compute_error_key(self, video: HashedFile) -> str:
        return compute_cache_key(self.cache_key, video)

    def _is_cached(self, video: HashedFile) -> bool:
        return (
            self.cache.get_path("tracks", self._compute_key(video)).exists()
            or self.cache.get_path("span_errors", self._compute_error_key(video)).exists()
        )

    def _load_entry(self, video: HashedFile) -> Arrays:
        def compute_entry() -> Arrays:
            from vsr_htk.video.spans import read_span

            if error := self.cache.load("span_errors", self._compute_error_key(video)):
                raise InputError(*error)
            frame_rate = self.settings.locator.folder_rate
            frames = read_span(video.path, video.span, frame_rate, MAX_UTTERANCE_SECONDS)
            return self._compute_entry(video, frames)

        entry: Arrays = self.cache.get_or_compute("tracks", self._compute_key(video), compute_entry)
        return entry

    def _compute_entry(self, video: HashedFile, frames: Iterator[Frame]) -> Arrays:
        from vsr_htk.features.inputs.tracking import track_frames

        first_frame = next(frames)
        frames = chain([first_frame], frames)
        blocks = track_frames(frames, video.path, self.settings, self.lip_weights)
        track = MouthTrack.concatenate(list(blocks))
        return {**track._asdict(), "start_time": np.array(first_frame.time)}

    def _track_shard(self, videos: Sequence[HashedFile]) -> None:
        """Track sorted spans of one file. An error is cached, so that no span is decoded again."""
        from vsr_htk.video.spans import read_spans

        spans = [video.span for video in videos if video.span]
        span_frames = read_spans(videos[0].path, spans, self.settings.locator.folder_rate)
        for video, frames in zip(videos, span_frames, strict=True):
            try:
                entry = self._compute_entry(video, frames)
            except InputError as error:
                key = self._compute_error_key(video)
                self.cache.store("span_errors", key, [str(error.path), error.cause])
            else:
                self.cache.store("tracks", self._compute_key(video), entry)
