"""Audio decoding on the file's timeline, from a video file or an audio file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import av
import numpy as np
from numpy.typing import NDArray

from vsr_htk.corpus.utterance import Span
from vsr_htk.utils.errors import InputError
from vsr_htk.video.container import StreamDecoder, open_media, select_stream
from vsr_htk.video.limits import MAX_UTTERANCE_SECONDS, check_duration

Samples = NDArray[np.float32]

_SAMPLE_BYTES = 4
_MAX_BYTES_IN_MEMORY = 16 * 2**20
_MAX_TIMESTAMP_JITTER = 0.03  # A larger error, in seconds, is a dropout or an overlap.


class AudioTrack:
    """Mono samples in a temporary file, so that a long recording takes bounded memory."""

    def __init__(self, file: IO[bytes], sample_rate: int) -> None:
        self._file = file
        self._sample_rate = sample_rate
        self._runs: list[list[int]] = []  # The start and stop sample indices between dropouts.

    @property
    def extent(self) -> Span:
        """The start of the first sample and the end of the last, in seconds."""
        starts, stops = zip(*self._runs, strict=True)
        return Span(min(starts) / self._sample_rate, max(stops) / self._sample_rate)

    @property
    def is_empty(self) -> bool:
        return not self._runs

    def write_samples(self, start: int, samples: Samples) -> None:
        """Write `samples` from the sample index `start`. Any before index 0 are dropped."""
        samples, start = samples[max(-start, 0) :], max(start, 0)
        if len(samples):
            self._file.seek(start * _SAMPLE_BYTES)
            self._file.write(samples.tobytes())
            if not self._runs or self._runs[-1][1] != start:
                self._runs.append([start, start])
            self._runs[-1][1] += len(samples)

    def read_samples(self, span: Span) -> tuple[Samples, NDArray[np.bool_]]:
        """Return the samples of `span`, and whether each was recorded. The others are 0."""
        first, stop = (round(time * self._sample_rate) for time in span)
        samples, is_recorded = np.zeros(stop - first, np.float32), np.zeros(stop - first, bool)
        for run_start, run_stop in self._runs:
            start, end = max(run_start, first), min(run_stop, stop)
            if start < end:
                self._file.seek(start * _SAMPLE_BYTES)
                content = self._file.read((end - start) * _SAMPLE_BYTES)
                samples[start - first : end - first] = np.frombuffer(content, np.float32)
                is_recorded[start - first : end - first] = True
        return samples, is_recorded


@contextmanager
def open_audio(
    path: Path,
    sample_rate: int,
    max_seconds: float = MAX_UTTERANCE_SECONDS,
    temporary_directory: Path | None = None,
) -> Iterator[AudioTrack]:
    """Decode all the audio of `path` once, at `sample_rate` Hz."""
    directory = str(temporary_directory) if temporary_directory else None
    with SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY, dir=directory) as file:
        track = AudioTrack(file, sample_rate)
        for start, samples in _decode_audio(path, sample_rate):
            check_duration(path, (start + len(samples)) / sample_rate, max_seconds)
            track.write_samples(start, samples)
        if track.is_empty:
            raise InputError(path, "no audio frame can be decoded")
        yield track


def read_audio(path: Path, sample_rate: int) -> Samples:
    """Return mono samples of shape (sample_count,) from the file's time 0. Dropouts are 0."""
    with open_audio(path, sample_rate) as track:
        return track.read_samples(Span(0.0, track.extent.end))[0]


def _decode_audio(path: Path, sample_rate: int) -> Iterator[tuple[int, Samples]]:
    """Yield blocks of samples, each with the index of its first sample on the file's timeline."""
    resampler: av.AudioResampler | None = None
    position, expected_time, input_format = 0, 0.0, None

    def resample_frame(frame: av.AudioFrame | None) -> Iterator[tuple[int, Samples]]:
        nonlocal position
        for output in resampler.resample(frame) if resampler else []:
            yield position, np.asarray(output.to_ndarray()[0], np.float32)
            position += output.samples

    with open_media(path) as container:
        decoder = StreamDecoder(container, select_stream(path, container.streams.audio, "audio"))
        for frame in decoder:
            time = expected_time if frame.pts is None else decoder.convert_timestamp(frame.pts)
            frame_format = frame.format.name, frame.layout.name, frame.sample_rate
            if frame_format != input_format or abs(time - expected_time) > _MAX_TIMESTAMP_JITTER:
                yield from resample_frame(None)
                resampler = av.AudioResampler("flt", "mono", sample_rate)
                position, expected_time, input_format = (
                    round(time * sample_rate),
                    time,
                    frame_format,
                )
            expected_time += frame.samples / frame.sample_rate
            frame.pts = None
            yield from resample_frame(frame)
        yield from resample_frame(None)
