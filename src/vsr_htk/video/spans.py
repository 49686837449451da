"""Reading the spans of a long recording in one pass."""

import math
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from vsr_htk.corpus.utterance import Span
from vsr_htk.utils.errors import InputError
from vsr_htk.video.decode import read_frames
from vsr_htk.video.frame import Frame
from vsr_htk.video.limits import MAX_UTTERANCE_SECONDS, MAX_VIDEO_SECONDS

_TIME_TOLERANCE = 0.001  # Containers and subtitles round times to milliseconds.
_MAX_OVERHANG = 0.5  # The seconds at each end of a span that may have no frames.
_MIN_SEEK_SECONDS = 30.0  # A shorter interval between spans is decoded.
_MAX_BUFFERED_BYTES = 256 * 2**20


def read_span(
    path: Path, span: Span | None, frame_rate: float, max_seconds: float = MAX_VIDEO_SECONDS
) -> Iterator[Frame]:
    """Yield the frames of `span`, or without one, of the whole video up to `max_seconds` long."""
    if span is None:
        yield from read_frames(path, frame_rate, max_seconds)
    else:
        for frames in read_spans(path, [span], frame_rate):
            yield from frames


def read_spans(path: Path, spans: Sequence[Span], frame_rate: float) -> Iterator[Iterator[Frame]]:
    """Yield an iterator for each of the sorted `spans`, which is valid until the next is taken.

    A span has the frames with start <= time < end, indexed from 0. Its iterator raises InputError
    if it cannot be read, which does not affect the others. The video is decoded once, except for an
    overlap whose frames exceed `_MAX_BUFFERED_BYTES`.
    """
    reader = _SequentialReader(path, frame_rate)
    next_starts = [span.start for span in spans[1:]] + [math.inf]
    try:
        for span, next_start in zip(spans, next_starts, strict=True):
            yield _check_span(path, span, reader.read_frames(span, next_start), reader)
    finally:
        reader.close()


def _check_span(
    path: Path, span: Span, frames: Iterator[Frame], reader: _SequentialReader
) -> Iterator[Frame]:
    description = f"the span from {span.start:.2f} to {span.end:.2f} s"
    if span.end - span.start > MAX_UTTERANCE_SECONDS:
        limit = f"the limit of {MAX_UTTERANCE_SECONDS / 60:g} minutes"
        raise InputError(path, f"{description} exceeds {limit}")
    first = last = None
    for index, last in enumerate(frames):
        first = first or last
        yield replace(last, index=index)
    if reader.last_time is not None and (last is None or span.end - last.time > _MAX_OVERHANG):
        cause = f"is outside the video, whose last frame is at {reader.last_time:.2f} s"
        raise InputError(path, f"{description} {cause}")
    if first is None or last is None:
        raise InputError(path, f"{description} contains no video frame")
    if max(first.time - span.start, span.end - last.time) > _MAX_OVERHANG:
        cause = f"has video frames only from {first.time:.2f} to {last.time:.2f} s"
        raise InputError(path, f"{description} {cause}")


class _SequentialReader:
    """A decoder, and the frames already decoded that the next span needs."""

    def __init__(self, path: Path, frame_rate: float) -> None:
        self._path = path
        self._frame_rate = frame_rate
        self._decoder: Generator[Frame] | None = None
        self._buffer: deque[Frame] = deque()
        self._buffer_start = math.inf  # The buffer and the decoder have every frame from this time.
        self._decoded_time = 0.0
        self._is_exhausted = False

    @property
    def last_time(self) -> float | None:
        """The time of the video's last frame, if the decoder has reached it."""
        return self._decoded_time if self._is_exhausted else None

    def close(self) -> None:
        if self._decoder:
            self._decoder.close()

    def read_frames(self, span: Span, next_start: float) -> Iterator[Frame]:
        start, end = span.start - _TIME_TOLERANCE, span.end - _TIME_TOLERANCE
        is_distant = not self._is_exhausted and start > self._decoded_time + _MIN_SEEK_SECONDS
        if self._decoder is None or start < self._buffer_start or is_distant:
            self.close()
            self._decoder = read_frames(self._path, self._frame_rate, start_time=span.start)
            self._buffer, self._is_exhausted = deque(), False
        buffered_frames = [frame for frame in self._buffer if frame.time >= start]
        self._buffer_start = next_start - _TIME_TOLERANCE
        self._buffer = deque(frame for frame in buffered_frames if frame.time >= self._buffer_start)
        for frame in chain(buffered_frames, iter(self._decode_frame, None)):
            if frame.time >= end:
                return
            if frame.time >= start:
                yield frame

    def _decode_frame(self) -> Frame | None:
        assert self._decoder is not None
        try:
            frame = next(self._decoder, None)
        except InputError:
            self._decoder = None
            raise
        if frame is None:
            self._is_exhausted = True
            return None
        self._decoded_time = frame.time
        if frame.time >= self._buffer_start:
            self._buffer.append(frame)
            frame_bytes = frame.pixels.nbytes * (1.5 if frame.chroma else 1)
            if len(self._buffer) * frame_bytes > _MAX_BUFFERED_BYTES:
                self._buffer, self._buffer_start = deque(), math.inf
        return frame
