"""The blocks of one file for a model with an audio stream, where either stream may be missing."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vsr_htk.corpus.utterance import Span
from vsr_htk.features.frontend import Frontend, VectorBlock
from vsr_htk.features.inputs.audio_sources import read_usable_samples
from vsr_htk.features.inputs.visibility import find_mouth_skip_reason
from vsr_htk.features.mfcc import SAMPLE_RATE, compute_audio_frames
from vsr_htk.features.settings import AUDIO_STREAM, VIDEO_STREAM
from vsr_htk.features.transforms.interpolation import compute_frame_centres
from vsr_htk.storage.results import StreamUsage
from vsr_htk.transcription.frame_weights import append_audio_weights
from vsr_htk.transcription.stream_selection import select_streams
from vsr_htk.transcription.streaming_decoder import StreamingDecoder
from vsr_htk.transcription.transcript import Transcript
from vsr_htk.utils.errors import InputError
from vsr_htk.video.limits import MAX_VIDEO_SECONDS

if TYPE_CHECKING:
    from vsr_htk.video.audio import AudioTrack

_BLOCK_SECONDS = 30  # Where no video determines the blocks.


class _Audio(NamedTuple):
    vectors: np.ndarray
    log_energies: np.ndarray
    is_recorded: np.ndarray  # (frame_count,)


class AudioVisualReader:
    """Reads the `streams` of one file. If `decoder` has stream weights, one of them is enough."""

    def __init__(
        self,
        path: Path,
        frontend: Frontend,
        decoder: StreamingDecoder,
        streams: Collection[str],
        max_gap: float,
        max_sentence_frame_count: float,
    ) -> None:
        self._start_time = 0.0
        """The time of the first vector on the file's timeline, once a block has been read."""
        self._warnings: list[str] = []
        self._path, self._frontend, self._decoder, self._streams = path, frontend, decoder, streams
        self._max_gap, self._max_sentence_frame_count = max_gap, max_sentence_frame_count
        self._is_weighted = decoder.models.parameters.audio_weight is not None
        self._usages: list[StreamUsage] = []
        self._frame_count = 0

    def annotate_transcript(self, transcript: Transcript) -> Transcript:
        """Add the warnings, the streams of any block, and the median SNR and mean weight."""
        snrs = [each.snr for each in self._usages if each.snr is not None]
        weights = [each.audio_weight for each in self._usages if each.audio_weight is not None]
        used = {stream for each in self._usages for stream in each.streams}
        return replace(
            transcript,
            warnings=(*self._warnings, *transcript.warnings),
            streams=tuple(stream for stream in (VIDEO_STREAM, AUDIO_STREAM) if stream in used),
            snr=round(median(snrs), 1) if snrs else None,
            audio_weight=round(fmean(weights), 3) if weights else None,
        )

    def read_blocks(
        self, visual_blocks: Iterator[VectorBlock], is_file: bool
    ) -> Iterator[VectorBlock]:
        """Yield blocks whose vectors have the columns of both streams, and the audio weight."""
        with ExitStack() as stack:
            track = self._open_track(stack, is_file)
            if VIDEO_STREAM in self._streams:
                try:
                    for block in visual_blocks:
                        self._start_time = block.first_frame_time
                        yield self._combine_block(block, len(block.vectors), track)
                    return
                except InputError as error:
                    has_used_video = any(VIDEO_STREAM in each.streams for each in self._usages)
                    if has_used_video or not self._is_weighted or isinstance(track, InputError):
                        raise
                    video_error = error
                self._warnings = [f"the video is not used: {video_error.cause}"]
                try:
                    yield from self._read_audio_blocks(track)
                except InputError as error:
                    cause = f"{video_error.cause}; and {error.cause}"
                    raise InputError(self._path, cause) from error
            elif isinstance(track, InputError):
                raise track
            else:
                yield from self._read_audio_blocks(track)

    def _open_track(self, stack: ExitStack, is_file: bool) -> AudioTrack | InputError:
        from vsr_htk.video.audio import open_audio

        if AUDIO_STREAM not in self._streams:
            return InputError(self._path, "its audio was not requested")
        if not is_file:
            return InputError(self._path, "frames in memory have no audio")
        try:
            return stack.enter_context(open_audio(self._path, SAMPLE_RATE, MAX_VIDEO_SECONDS))
        except InputError as error:
            return error

    def _read_audio_blocks(self, track: AudioTrack) -> Iterator[VectorBlock]:
        """Yield the rest of the audio. Raise InputError if none of the file's audio is usable."""
        rate = self._frontend.vector_rate
        total_count = max(round((track.extent.end - self._start_time) * rate), 1)
        block_length = round(_BLOCK_SECONDS * rate)
        while (remaining_count := total_count - self._frame_count) > 0:
            is_last = remaining_count < 1.5 * block_length
            if is_last and not any(each.streams for each in self._usages):
                self._read_audio(remaining_count, track)
            yield self._combine_block(None, remaining_count if is_last else block_length, track)

    def _read_audio(self, frame_count: int, track: AudioTrack | InputError) -> _Audio:
        if isinstance(track, InputError):
            raise track
        rate = self._frontend.vector_rate
        start_time = self._start_time + self._frame_count / rate
        extent = Span(start_time, start_time + frame_count / rate)
        samples, is_recorded = read_usable_samples(self._path, track, extent)
        settings = self._frontend.settings.mfcc
        frames = compute_audio_frames(samples, is_recorded, settings, frame_count, rate)
        centres = (compute_frame_centres(range(frame_count), rate) * SAMPLE_RATE).astype(int)
        return _Audio(
            self._frontend.project_audio(frames.vectors),
            frames.log_energies,
            is_recorded.take(centres, mode="clip"),
        )

    def _combine_block(
        self, block: VectorBlock | None, frame_count: int, track: AudioTrack | InputError
    ) -> VectorBlock:
        models, audio = self._decoder.models, None
        try:
            audio = self._read_audio(frame_count, track)
        except InputError as error:
            if block and not self._is_weighted:
                cause = f"{error.cause}; the model's streams are concatenated, so it needs audio"
                raise InputError(self._path, cause) from error
            if AUDIO_STREAM in self._streams:
                self._add_warning(f"the audio is not used: {error.cause}")
        if block and audio and self._is_weighted and (reason := self._find_video_error(block)):
            self._add_warning(f"the video is not used: {reason}")
            block = None
        self._frame_count += frame_count

        vectors = np.zeros((frame_count, models.packed.source.dimension), np.float32)
        visual_width = vectors.shape[1] - self._frontend.settings.mfcc.dimension
        is_visible = is_active = is_audible = np.zeros(frame_count, bool)
        if block:
            if block.vectors.shape[1] != visual_width:
                raise InputError(self._path, "cannot be read: the model's stream widths are wrong")
            vectors[:, :visual_width] = block.vectors
            is_visible, is_active = block.mouth_visible, block.mouth_active
        if audio:
            vectors[:, visual_width:] = audio.vectors
            if self._is_weighted or not block:
                is_audible = audio.is_recorded
        streams = [VIDEO_STREAM] * bool(block) + [AUDIO_STREAM] * bool(audio)
        usage = StreamUsage(streams=[], snr=None, audio_weight=None)
        if streams:
            log_energies = audio.log_energies if audio else None
            usage = select_streams(self._decoder, vectors, log_energies, streams)
        self._usages.append(usage)
        weights = np.where(is_visible, usage.audio_weight or 0, 1) * is_audible
        return VectorBlock(
            append_audio_weights(models, vectors, weights if block else 1),
            is_visible | is_audible,
            is_active | (is_audible & ~is_visible),
            block.track if block else None,
            self._start_time,
        )

    def _find_video_error(self, block: VectorBlock) -> str | None:
        """A block of several sentences is usable wherever the mouth is seen."""
        assert block.track is not None
        if len(block.vectors) > self._max_sentence_frame_count and block.mouth_active.any():
            return None
        return find_mouth_skip_reason(block.track, self._max_gap)

    def _add_warning(self, text: str) -> None:
        """Keep only the first warning about each stream."""
        if not any(each.partition(":")[0] == text.partition(":")[0] for each in self._warnings):
            time = self._start_time + self._frame_count * self._frontend.frame_period
            self._warnings.append(f"{text}, first at {time:.0f} s" if self._frame_count else text)
