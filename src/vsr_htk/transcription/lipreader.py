"""Recognition and forced alignment of new video with a trained model."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vsr_htk.features.frontend import Frontend, VectorBlock
from vsr_htk.features.settings import AUDIO_STREAM
from vsr_htk.lang.lexicon import split_transcript
from vsr_htk.plan.decode_settings import Task
from vsr_htk.runtime.process_setup import use_one_library_thread
from vsr_htk.storage.model_file import find_model_file, read_model_file
from vsr_htk.transcription.audio_visual_reader import AudioVisualReader
from vsr_htk.transcription.confidence import ScoredSpan
from vsr_htk.transcription.frame_weights import append_audio_weights, split_stream_weights
from vsr_htk.transcription.misfit import list_misfit_warnings
from vsr_htk.transcription.mouth_monitor import MouthMonitor
from vsr_htk.transcription.pronunciations import find_pronunciations
from vsr_htk.transcription.stream_selection import list_model_streams
from vsr_htk.transcription.streaming_aligner import AlignedWord, StreamingAligner
from vsr_htk.transcription.streaming_decoder import StreamingDecoder
from vsr_htk.transcription.timeline import Timeline
from vsr_htk.transcription.transcript import Transcript
from vsr_htk.utils.display import Summarised
from vsr_htk.utils.errors import InputError, UsageError, VsrError
from vsr_htk.video.settings import FaceSelection

Video = str | os.PathLike[str] | Iterable[ArrayLike]
"""A path, or uint8 images of shape (height, width, 3) for RGB or (height, width) for grey."""

_FRAMES_NAME = Path("<frames>")
_BLOCK_LENGTH = 1000  # in feature vectors
# An input longer than this multiple of the run's longest utterance may hold several sentences.
_MAX_SINGLE_SENTENCE_RATIO = 1.5


class Lipreader(Summarised):
    """A loaded model that transcribes and aligns videos.

    Frames in memory need their `frame_rate`, in frames per second.
    """

    def __init__(
        self,
        model: str | Path,
        *,
        face: FaceSelection | None = None,
        cropped: bool = False,
        stream: str | None = None,
    ) -> None:
        """Load `model`, which is a model file, a run directory, or `grid`, the shipped model.

        `face` chooses among several faces. With `cropped`, the frames show only the mouth.
        `stream` restricts an audio-visual model to `video` or `audio`.
        """
        self.path = find_model_file(model)
        self._model = read_model_file(self.path)
        self._header = self._model.header
        self.notice = self._header.notice
        self._decoders: dict[Task, StreamingDecoder] = {}
        with _attribute_errors_to(self.path):
            self._frontend = Frontend.from_stored(self._header.frontend, self._model.arrays)
        self._tracking = self._frontend.settings.tracking_settings.override_locator(face, cropped)
        self._streams = {
            task: list_model_streams(self._frontend.settings, search, stream)
            for task, search in self._header.searches.items()
        }

    def summarise_fields(self) -> Mapping[str, object]:
        fields = {"model": self.path, "searches": " and ".join(self._header.searches)}
        return fields | ({"notice": self.notice} if self.notice else {})

    @use_one_library_thread()
    def transcribe(
        self, video: Video, *, phones: bool = False, frame_rate: float | None = None
    ) -> Transcript:
        """Return timed words, or phonemes if `phones` is set or the model has no word grammar."""
        task = self._select_task(phones)
        decoder = self._get_decoder(task)
        with _attribute_errors_to(_get_name(video)):
            reader = self._create_reader(video, task)
            monitor, blocks = self._open_video(video, frame_rate, reader)
            if not monitor.is_single_sentence:
                spans = list(filter(monitor.is_active, decoder.recognise_stream(blocks)))
            elif monitor.find_skip_reason():
                spans = []
            else:
                spans = decoder.recognise_sentence(np.vstack([each.vectors for each in blocks]))
        tiers: dict[str, list[ScoredSpan]] = {task: self._restore_spellings(task, spans)}
        transcript = monitor.timeline.build_transcript(tiers, monitor.list_warnings())
        return reader.annotate_transcript(transcript) if reader else transcript

    @use_one_library_thread()
    def transcribe_vectors(
        self, vectors: np.ndarray, name: str, *, phones: bool = False
    ) -> Transcript:
        """Decode the feature vectors of one sentence. `name` replaces the video's path."""
        task = self._select_task(phones)
        with _attribute_errors_to(name):
            spans = self._get_decoder(task).recognise_sentence(self._weight_vectors(vectors, task))
        timeline = Timeline(Path(name), 0.0, self._frontend.frame_period, len(vectors))
        return timeline.build_transcript({task: self._restore_spellings(task, spans)}, [])

    @use_one_library_thread()
    def align(self, video: Video, text: str, *, frame_rate: float | None = None) -> Transcript:
        """Force-align the transcript `text` to `video`, and return its timed words and phonemes."""
        name = _get_name(video)
        aligner = self._create_aligner(name, text)
        with _attribute_errors_to(name):
            reader = self._create_reader(video, self._alignment_task)
            monitor, blocks = self._open_video(video, frame_rate, reader)
            if not monitor.is_single_sentence:
                words = list(aligner.align_blocks(map(aligner.mask_inactive_frames, blocks)))
            elif monitor.find_skip_reason():
                words = []
            else:
                words = list(aligner.align_blocks(block.vectors for block in blocks))
        warnings = monitor.list_warnings()
        if monitor.find_skip_reason():
            transcript = self._build_alignment(monitor.timeline, [], warnings)
            return reader.annotate_transcript(transcript) if reader else transcript
        seen_words = [
            word for word in words if monitor.is_single_sentence or monitor.is_active(word.word)
        ]
        if omitted_count := len(words) - len(seen_words):
            warnings.append(
                f"{omitted_count} of the transcript's {len(words)} words are omitted, because "
                "they fall where the mouth is hidden or motionless"
            )
        fit_differences = np.where(monitor.activity, aligner.fit_differences, np.nan)
        warnings += list_misfit_warnings(fit_differences, monitor.timeline)
        transcript = self._build_alignment(monitor.timeline, seen_words, warnings)
        return reader.annotate_transcript(transcript) if reader else transcript

    @use_one_library_thread()
    def align_vectors(self, vectors: np.ndarray, text: str, name: str) -> Transcript:
        """Force-align `text` to feature vectors. `name` replaces the video's path."""
        aligner = self._create_aligner(Path(name), text)
        with _attribute_errors_to(name):
            vectors = self._weight_vectors(vectors, self._alignment_task)
            blocks = np.split(vectors, range(_BLOCK_LENGTH, len(vectors), _BLOCK_LENGTH))
            words = list(aligner.align_blocks(blocks))
        timeline = Timeline(Path(name), 0.0, self._frontend.frame_period, len(vectors))
        warnings = list_misfit_warnings(aligner.fit_differences, timeline)
        return self._build_alignment(timeline, words, warnings)

    @use_one_library_thread()
    def extract_features(self, video: Video, *, frame_rate: float | None = None) -> np.ndarray:
        """Return the feature vectors of `video`, of shape (frame_count, dimension).

        Of an audio-visual model, the columns of a stream that cannot be used are zeros.
        """
        task = self._select_task(phones=False)
        reader = self._create_reader(video, task)
        blocks = self._stream_blocks(video, frame_rate, reader)
        vectors = np.vstack([block.vectors for block in blocks])
        return (
            split_stream_weights(self._get_decoder(task).models, vectors)[0] if reader else vectors
        )

    @property
    def _alignment_task(self) -> Task:
        """The phoneme search has a model for every context, so it can align any word."""
        return "phones" if "phones" in self._header.searches else "words"

    @property
    def _max_sentence_frame_count(self) -> float:
        return _MAX_SINGLE_SENTENCE_RATIO * self._header.longest_utterance

    def _weight_vectors(self, vectors: np.ndarray, task: Task) -> np.ndarray:
        """Vectors have no SNR estimate, so they get the weight of the run's own condition."""
        models = self._get_decoder(task).models
        weight, streams = models.parameters.audio_weight or 0.0, self._streams[task]
        if len(streams) == 1:
            weight = float(streams == [AUDIO_STREAM])
        return append_audio_weights(models, vectors.astype(np.float32), weight)

    def _create_reader(self, video: Video, task: Task) -> AudioVisualReader | None:
        if not self._frontend.settings.uses_audio:
            return None
        return AudioVisualReader(
            *(_get_name(video), self._frontend, self._get_decoder(task), self._streams[task]),
            max_gap=self._tracking.locator.max_gap,
            max_sentence_frame_count=self._max_sentence_frame_count,
        )

    def _stream_blocks(
        self, video: Video, frame_rate: float | None, reader: AudioVisualReader | None
    ) -> Iterator[VectorBlock]:
        blocks = self._stream_visual_blocks(video, frame_rate)
        return (
            reader.read_blocks(blocks, _get_name(video) is not _FRAMES_NAME) if reader else blocks
        )

    def _stream_visual_blocks(
        self, video: Video, frame_rate: float | None
    ) -> Iterator[VectorBlock]:
        from vsr_htk.transcription.frames import wrap_images

        if not isinstance(video, str | os.PathLike):
            frames = wrap_images(video, frame_rate, _FRAMES_NAME)
            return self._frontend.stream_vectors(_FRAMES_NAME, frames, self._tracking)
        if frame_rate is not None:
            raise UsageError(f"frame_rate is only for frames in memory, but {video} is a path.")
        return self._frontend.stream_vectors(Path(video), None, self._tracking)

    def _open_video(
        self, video: Video, frame_rate: float | None, reader: AudioVisualReader | None
    ) -> tuple[MouthMonitor, Iterator[VectorBlock]]:
        """Read `video` until `monitor.is_single_sentence` is known. The blocks start at frame 0."""
        blocks, name = self._stream_blocks(video, frame_rate, reader), _get_name(video)
        first_block = next(blocks)
        monitor = MouthMonitor(
            Timeline(name, first_block.first_frame_time, self._frontend.frame_period, 0),
            self._tracking.locator.max_gap,
            self._max_sentence_frame_count,
        )
        blocks, buffered_blocks = monitor.record_blocks(chain([first_block], blocks)), []
        while monitor.is_single_sentence and (block := next(blocks, None)):
            buffered_blocks.append(block)
        return monitor, chain(buffered_blocks, blocks)

    def _create_aligner(self, name: Path, text: str) -> StreamingAligner:
        if not (words := split_transcript(text, self._header.lexicon, self._header.text_rules)):
            raise InputError(name, f"cannot be aligned: the transcript {text!r} has no words")
        decoder = self._get_decoder(self._alignment_task)
        symbols = decoder.models.unit_symbols
        pronunciations = find_pronunciations(self.path, self._header, words, symbols)
        return StreamingAligner(decoder, pronunciations, words)

    def _build_alignment(
        self, timeline: Timeline, words: Sequence[AlignedWord], warnings: Sequence[str]
    ) -> Transcript:
        units = self._restore_spellings("phones", (unit for word in words for unit in word.units))
        tiers = {"words": [word.word for word in words], "phones": units}
        return timeline.build_transcript(tiers, warnings)

    def _restore_spellings(self, task: Task, spans: Iterable[ScoredSpan]) -> list[ScoredSpan]:
        spellings = self._header.names.get(task, {})
        return [span._replace(text=spellings.get(span.text, span.text)) for span in spans]

    def _select_task(self, phones: bool) -> Task:
        return "words" if "words" in self._header.searches and not phones else "phones"

    def _get_decoder(self, task: Task) -> StreamingDecoder:
        """Return the decoder for `task`, which is built on first use."""
        if task not in self._header.searches:
            raise UsageError(
                f"{self.path} cannot recognise {task}: "
                f"it was trained with `decode.{task}.grammar: none`."
            )
        if task not in self._decoders:
            with _attribute_errors_to(self.path, "is damaged: "):
                self._decoders[task] = StreamingDecoder(
                    self._model, task, self._frontend.frame_period
                )
        return self._decoders[task]


def _get_name(video: Video) -> Path:
    return Path(video) if isinstance(video, str | os.PathLike) else _FRAMES_NAME


@contextmanager
def _attribute_errors_to(path: Path | str, prefix: str = "") -> Iterator[None]:
    """Convert a `VsrError` that names no file into an `InputError` for `path`."""
    try:
        yield
    except InputError, UsageError:
        raise
    except VsrError as error:
        raise InputError(path, f"{prefix}{error}") from error
