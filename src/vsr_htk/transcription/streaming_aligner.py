"""Forced alignment in linear time and bounded memory. Positions are frame indices.

A long input is aligned in overlapping windows. Each window may stop after any word, and only the
words well before its end are final.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from vsr_htk.features.frontend import VectorBlock
from vsr_htk.htk.network import Arc, Network
from vsr_htk.lang.silence import SENTENCE_END, SENTENCE_START
from vsr_htk.transcription.confidence import FrameScores, ScoredSpan, estimate_alignment_confidence
from vsr_htk.transcription.frame_weights import append_audio_weights, decode_weighted
from vsr_htk.transcription.pronunciations import Pronunciations, build_alignment_dictionary
from vsr_htk.transcription.streaming_decoder import StreamingDecoder
from vsr_htk.transcription.task_models import Word
from vsr_htk.utils.errors import VsrError

WINDOW_SECONDS = 60.0
LOOKAHEAD_SECONDS = 30.0
_MAX_WORDS_PER_SECOND = 6  # Fast speech has 4.


class AlignedWord(NamedTuple):
    word: ScoredSpan
    units: list[ScoredSpan]


class StreamingAligner:
    """Aligns one transcript. `decoder` has the models, and the free search to compare with."""

    def __init__(
        self, decoder: StreamingDecoder, pronunciations: Pronunciations, words: Sequence[str]
    ) -> None:
        self._decoder, self._models = decoder, decoder.models
        self._pronunciations, self._words = pronunciations, words
        self._fit_blocks: list[np.ndarray] = []

    @property
    def fit_differences(self) -> np.ndarray:
        """For each aligned frame, its fit minus that of the free search, or NaN in silence."""
        return np.concatenate(self._fit_blocks)

    def mask_inactive_frames(self, block: VectorBlock) -> np.ndarray:
        """Replace the vectors of a motionless mouth by silence, and of a hidden one by the mean.

        The mean favours no unit much, so the words of a hidden mouth do not displace others.
        """
        silence, mean = self._models.silence_vector, self._models.packed.gaussians.centre
        replacements = np.where(block.mouth_visible[:, None], silence, mean)
        replacements = append_audio_weights(self._models, replacements)
        return np.where(block.mouth_active[:, None], block.vectors, replacements)

    def align_blocks(self, blocks: Iterable[np.ndarray]) -> Iterator[AlignedWord]:
        """Yield every word, given consecutive blocks of shape (frame_count, dimension)."""
        frame_period = self._models.frame_period
        window_length = round(WINDOW_SECONDS / frame_period)
        max_split = window_length - round(LOOKAHEAD_SECONDS / frame_period)
        max_word_count = round(_MAX_WORDS_PER_SECOND * WINDOW_SECONDS)
        # Each window starts with silence, so one that starts within speech is padded with it.
        silence = append_audio_weights(self._models, self._models.silence_vector)
        padding = np.tile(silence, (self._models.min_silence_frame_count, 1))
        buffer, buffer_start, word_index = padding[:0], 0, 0
        for block in chain(blocks, [None]):
            is_last = block is None
            buffer = buffer if block is None else np.vstack([buffer, block], dtype=np.float32)
            while len(buffer) > window_length or is_last:
                words = self._words[word_index : None if is_last else word_index + max_word_count]
                window = buffer[:window_length]
                if (path := self._align_window(words, window, is_last)) is None:
                    raise VsrError(self._describe_failure(word_index, buffer_start, len(window)))
                split = len(window) if is_last else _find_split(path, max_split)
                differences, is_speech = self._compare_with_free_search(path, window)
                first_frame = len(padding) if buffer_start else 0
                self._fit_blocks.append(np.where(is_speech, differences, np.nan)[first_frame:split])
                for word in path:
                    if word.speech_segments and word.start < split:
                        word_index += 1
                        yield self._score_word(word, differences, buffer_start)
                if is_last:
                    return
                buffer = np.vstack([padding, buffer[split:]])
                buffer_start += split - len(padding)

    def _align_window(
        self, words: Sequence[str], vectors: np.ndarray, needs_all_words: bool
    ) -> list[Word] | None:
        if needs_all_words and len(words) > len(vectors):
            return None
        dictionary = build_alignment_dictionary(self._pronunciations, words)
        network = Network.from_word_sequence([SENTENCE_START, *words, SENTENCE_END])
        if not needs_all_words:
            exits = (Arc(node, len(words) + 1) for node in range(len(words)))
            network = Network(network.words, (*network.arcs, *exits))
        decoder = self._models.build_recogniser(dictionary).decoder(network, model_labels=True)
        labels = decode_weighted(decoder, self._models, vectors)
        return None if labels is None else self._models.group_into_words(labels)

    def _compare_with_free_search(
        self, path: Sequence[Word], vectors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each frame's difference in fit, and whether either path has speech there."""
        free_path = self._decoder.find_best_path(vectors) or path
        scores = FrameScores(self._models, vectors)
        return (
            scores.compute_fits(path) - scores.compute_fits(free_path),
            scores.compute_speech_mask(path) | scores.compute_speech_mask(free_path),
        )

    def _score_word(self, word: Word, differences: np.ndarray, frame_offset: int) -> AlignedWord:
        def score_span(text: str, start: int, end: int) -> ScoredSpan:
            frame_period = self._models.frame_period
            confidence = estimate_alignment_confidence(differences, start, end, frame_period)
            return ScoredSpan(text, start, end, confidence).shift_frames(frame_offset)

        units = [score_span(unit, start, end) for unit, start, end, _ in word.speech_segments]
        return AlignedWord(score_span(word.symbol, word.start, word.end), units)

    def _describe_failure(self, word_index: int, window_start: int, frame_count: int) -> str:
        word_count = len(self._words) - word_index
        if not window_start:
            return (
                f"is too short: {frame_count} frames are too few for the {word_count} words of "
                "the transcript"
            )
        return (
            f"does not fit the transcript: {word_count} of its {len(self._words)} words remain for "
            f"the last {frame_count * self._models.frame_period:.0f} seconds"
        )


def _find_split(path: Sequence[Word], max_split: int) -> int:
    """Return the first frame from `max_split` on that is not within a word's speech."""
    return max(
        [max_split, *(word.end for word in path if word.speech_segments and word.start < max_split)]
    )
