"""Streaming of frames, on the file's timeline, from a video, an image sequence or one image."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vsr_htk.corpus.utterance import Span
from vsr_htk.utils.errors import InputError
from vsr_htk.video.container import StreamDecoder, has_index, open_media, select_stream
from vsr_htk.video.filters import DecodedFrame, filter_frames
from vsr_htk.video.frame import Frame
from vsr_htk.video.image_decoding import read_image_sequence, read_mat_frames
from vsr_htk.video.image_sequences import list_frame_files, number_frame_files
from vsr_htk.video.limits import (
    MAX_FRAME_RATE,
    MAX_PIXELS_TEXT,
    MAX_VIDEO_SECONDS,
    check_duration,
    check_frame_size,
)

_DURATION_TOLERANCE = 0.5  # A header may overstate the duration by these seconds, or by 10%.
_MAX_TIMESTAMP_JITTER = 0.5  # A larger step backwards, in seconds, is a restart of the clock.


def read_frames(
    path: Path,
    directory_frame_rate: float = 25.0,
    max_seconds: float = MAX_VIDEO_SECONDS,
    start_time: float = 0.0,
) -> Generator[Frame]:
    """Yield at least one frame, with strictly increasing times, or raise InputError.

    `directory_frame_rate`, in Hz, applies to a directory of images and to a .mat file. Decoding
    begins at or before `start_time` seconds.
    """
    if path.is_dir():
        return read_image_sequence(path, directory_frame_rate, max_seconds, start_time)
    if _is_mat_file(path):
        return read_mat_frames(path, directory_frame_rate, max_seconds)
    return _read_video(path, max_seconds, start_time)


def read_start_time(path: Path) -> float:
    """Return the time of the first frame, in seconds on the file's timeline."""
    with closing(read_frames(path)) as frames:
        return next(frames).time


def read_video_extent(path: Path, directory_frame_rate: float = 25.0) -> Span:
    """Return the start of the first frame and the end of the last. Only the first is decoded."""
    if path.is_dir():
        return Span(
            0.0, (number_frame_files(list_frame_files(path))[-1] + 1) / directory_frame_rate
        )
    if _is_mat_file(path):
        return Span(0.0, sum(1 for _ in read_frames(path)) / directory_frame_rate)
    start_time = end_time = read_start_time(path)
    with open_media(path) as container:
        stream = select_stream(path, container.streams.video, "video")
        decoder, frame_period = StreamDecoder(container, stream), _get_frame_period(stream)
        for packet in decoder.read_packets():
            timestamp = packet.dts if container.format.name == "avi" else packet.pts
            if timestamp is None:
                end_time += frame_period
            elif not packet.is_discard:
                end_time = max(end_time, decoder.convert_timestamp(timestamp) + frame_period)
    return Span(start_time, end_time)


def _is_mat_file(path: Path) -> bool:
    return path.suffix.lower() == ".mat"


def _read_video(path: Path, max_seconds: float, start_time: float) -> Generator[Frame]:
    with open_media(path) as container:
        stream = select_stream(path, container.streams.video, "video")
        codec = stream.codec_context
        check_frame_size(path, codec.width, codec.height)
        codec.thread_count = 1  # Work is parallelised across clips instead.
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        if not 0.25 <= pixel_aspect <= 4:
            pixel_aspect = 1.0
        size = round(codec.width * pixel_aspect), codec.height
        decoded_frames = _decode_video(path, container, stream, max_seconds, start_time)
        try:
            yield from filter_frames(decoded_frames, size if all(size) else None)
        except av.error.NotImplementedError as error:
            raise InputError(path, "FFmpeg cannot convert its colour space to RGB") from error


def _decode_video(
    path: Path, container: InputContainer, stream: VideoStream, max_seconds: float, start: float
) -> Iterator[DecodedFrame]:
    declared_duration = _get_declared_duration(container, stream)
    if has_index(container):
        check_duration(path, declared_duration, max_seconds)
    decoder = StreamDecoder(container, stream, start)
    stream_start = (
        0.0 if stream.start_time is None else decoder.convert_timestamp(stream.start_time)
    )
    clock = _FrameClock(container, stream, decoder)
    previous, counted_failures = None, 0  # Failures at the end are added to the last frame.
    for image in decoder:
        if previous:
            yield previous
        time = clock.compute_time(image)
        check_duration(path, time - stream_start, max_seconds)
        error_count = decoder.failure_count - counted_failures + image.is_corrupt
        previous, counted_failures = DecodedFrame(image, time, error_count), decoder.failure_count
    if previous is None:
        raise InputError(path, f"every frame is corrupt or exceeds the limit of {MAX_PIXELS_TEXT}")
    error_count = previous.error_count + decoder.failure_count - counted_failures
    yield previous._replace(error_count=error_count)
    # At a variable frame rate, the last frame can be long.
    last_duration = max(float(previous.image.duration * stream.time_base), clock.frame_period)
    duration = previous.time + last_duration - stream_start
    is_truncated = declared_duration - duration > max(_DURATION_TOLERANCE, declared_duration / 10)
    if is_truncated and (has_index(container) or decoder.has_errors):
        raise InputError(
            path, f"it is truncated to {duration:.1f} of {declared_duration:.1f} seconds"
        )


def _get_frame_period(stream: VideoStream) -> float:
    return 1 / min(float(stream.guessed_rate or stream.average_rate or 25), MAX_FRAME_RATE)


def _get_declared_duration(container: InputContainer, stream: VideoStream) -> float:
    """Return the video stream's duration in seconds according to the header, or 0.

    The container's duration is not used, because it can be that of the audio stream.
    """
    if stream.frames and stream.average_rate and container.format.name == "avi":
        return float(stream.frames / stream.average_rate)
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    try:
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
    except KeyError, ValueError:
        return 0.0
    start = float((stream.start_time or 0) * (stream.time_base or 0))
    return 3600 * hours + 60 * minutes + seconds - start


class _FrameClock:
    """Converts timestamps, which can be missing, repeat or restart, to increasing times."""

    def __init__(
        self, container: InputContainer, stream: VideoStream, decoder: StreamDecoder
    ) -> None:
        self.frame_period = _get_frame_period(stream)
        self._decoder = decoder
        # These formats store only decoding times, which lag by the decoder's reordering delay.
        self._uses_dts = container.format.name in ("avi", "asf")
        is_avi = container.format.name == "avi"
        self._offset = -stream.video_delay * self.frame_period if is_avi else 0.0
        self._last_time: float | None = None

    def compute_time(self, image: av.VideoFrame) -> float:
        """Return the time of the next frame, in seconds on the file's timeline."""
        timestamp = image.dts if self._uses_dts else image.best_effort_timestamp
        last_time = self._last_time
        expected_time = 0.0 if last_time is None else last_time + self.frame_period
        time = expected_time
        if timestamp is not None:
            time = self._decoder.convert_timestamp(timestamp) + self._offset
        if last_time is not None and time < last_time - _MAX_TIMESTAMP_JITTER:
            self._offset, time = self._offset + expected_time - time, expected_time
        min_time = 0.0 if last_time is None else last_time + 0.1 / MAX_FRAME_RATE
        self._last_time = round(max(time, min_time), 9)
        return self._last_time
