"""Opening media containers, and error-tolerant decoding of their streams.

The file's timeline is FFmpeg's: time 0 is the start of the earliest stream.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition, Stream

from vsr_htk.utils.errors import InputError
from vsr_htk.video.limits import MAX_PIXELS

# Playlists and concatenation scripts are excluded, because they refer to other files and URLs.
_ALLOWED_FORMATS = (
    "mov,matroska,avi,mpeg,mpegts,mpegvideo,h264,hevc,m4v,flv,asf,ogg,dv,mxf,nut,gif,ivf,"
    "yuv4mpegpipe,wav,w64,flac,mp3,aac,aiff,au,nistsphere,"
    "image2,jpeg_pipe,png_pipe,bmp_pipe,tiff_pipe,webp_pipe,ppm_pipe,pgm_pipe"
)
_OPEN_OPTIONS = {
    "format_whitelist": _ALLOWED_FORMATS,
    "protocol_whitelist": "file",
    "pattern_type": "none",
    "max_pixels": str(MAX_PIXELS),
}
_INDEXED_FORMATS = ("mov", "matroska")
# In MPEG-TS and its kin, FFmpeg treats larger jumps, in seconds, as a restart of the clock.
_MAX_FORWARD_JUMP, _MAX_BACKWARD_JUMP = 10.0, 0.1
_PREROLL_SECONDS = 1.0  # For reordered frames and the deinterlacer.
_MAX_BUFFERED_PACKETS = 1000


@contextmanager
def open_media(path: Path) -> Iterator[InputContainer]:
    """Open a local file. An FFmpeg error inside the context is raised as InputError."""
    if not path.is_file():
        raise InputError(path, "no such file")
    if path.stat().st_size == 0:
        raise InputError(path, "the file is empty")
    try:
        with av.open(f"file:{path.resolve()}", options=_OPEN_OPTIONS) as container:
            yield container
    except av.FFmpegError as error:
        cause = f"it is corrupt, truncated or not a media file ({error.strerror})"
        raise InputError(path, cause) from error


def has_index(container: InputContainer) -> bool:
    """Return whether the format has an exact duration and seeks exactly."""
    return container.format.name.startswith(_INDEXED_FORMATS)


def select_stream[S: Stream](path: Path, streams: Sequence[S], kind: str) -> S:
    """Return the default stream, or else the first. Cover art is not a stream."""
    streams = [each for each in streams if not each.disposition & Disposition.attached_pic]
    if not streams:
        raise InputError(path, f"the file contains no {kind} stream")
    stream = max(streams, key=lambda each: bool(each.disposition & Disposition.default))
    if stream.codec_context is None:
        raise InputError(path, f"its {kind} codec is not supported")
    return stream


class StreamDecoder:
    """Iterates over a stream's frames, from a keyframe before `start_time` seconds.

    Packets that cannot be decoded are skipped and counted in `failure_count`.
    """

    def __init__(self, container: InputContainer, stream: Any, start_time: float = 0.0) -> None:
        self._container = container
        self._stream = stream
        self._start_time = start_time - _PREROLL_SECONDS
        self._time_base = stream.time_base.numerator, stream.time_base.denominator
        self._origin = (container.start_time or 0) / av.time_base
        if stream.start_time and abs(self.convert_timestamp(stream.start_time)) < 1e-6:
            self._origin += self.convert_timestamp(stream.start_time)  # Undoes its rounding.
        self.failure_count = 0
        self.has_errors = False

    def convert_timestamp(self, timestamp: int) -> float:
        """Return a timestamp of the stream in seconds on the file's timeline."""
        return float(timestamp * self._time_base[0] / self._time_base[1] - self._origin)

    def read_packets(self) -> Iterator[Any]:
        """Yield the stream's packets, up to the first demuxing error."""
        container = self._container
        if self._start_time > 0 and has_index(container):
            timestamp = round((self._start_time + self._origin) / self._stream.time_base)
            container.seek(timestamp, stream=self._stream)
        if container.format.flags & Flags.ts_discont.value:
            packets = _join_discontinuities(container)
        else:
            packets = container.demux(self._stream)
        try:
            for packet in packets:
                if packet.size and packet.stream_index == self._stream.index:
                    self.has_errors |= packet.is_corrupt
                    yield packet
        except av.FFmpegError:
            self.has_errors = True

    def __iter__(self) -> Iterator[Any]:
        packets, codec = self.read_packets(), self._stream.codec_context
        for packet in chain(self._skip_packets(packets), packets, [None]):
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                self.has_errors = True
                self.failure_count += 1
            else:
                yield from frames

    def _skip_packets(self, packets: Iterator[Any]) -> list[Any]:
        """Consume `packets` up to the start time, and return those from the last keyframe on."""
        buffer: list[Any] = []
        if self._start_time <= 0 or self._container.format.flags & Flags.no_timestamps.value:
            return buffer
        for packet in packets:
            buffer.append(packet)
            if packet.dts is not None:
                if self.convert_timestamp(packet.dts) > self._start_time:
                    break
                if packet.is_keyframe:
                    buffer = [packet]
            if len(buffer) > _MAX_BUFFERED_PACKETS:
                break
        return buffer


def _join_discontinuities(container: InputContainer) -> Iterator[Any]:
    """Yield audio and video packets, with one offset for all streams that cancels clock jumps."""
    offset = 0.0
    previous_by_stream: dict[int, tuple[float, float]] = {}  # The last packet's start and end.
    for packet in container.demux(*container.streams.video, *container.streams.audio):
        if not packet.size:
            continue
        time_base = float(packet.time_base)
        previous = previous_by_stream.get(packet.stream_index)
        if packet.dts is not None:
            time = packet.dts * time_base + offset
            if previous and not (
                previous[0] - _MAX_BACKWARD_JUMP <= time <= previous[1] + _MAX_FORWARD_JUMP
            ):
                offset, time = offset + previous[1] - time, previous[1]
            packet.dts += round(offset / time_base)
        elif previous:
            time = previous[1]
        else:
            yield packet
            continue
        if packet.pts is not None:
            packet.pts += round(offset / time_base)
        previous_by_stream[packet.stream_index] = time, time + (packet.duration or 0) * time_base
        yield packet
