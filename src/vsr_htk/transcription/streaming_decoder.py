"""Recognition of one sentence, or of a stream of any length. Positions are frame indices."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress

import numpy as np

from vsr_htk.features.frontend import VectorBlock
from vsr_htk.htk.dictionary import Pronunciation, read_dictionary
from vsr_htk.htk.network import Arc, Network, read_network
from vsr_htk.lang.networks import SILENCE_WORDS
from vsr_htk.lang.silence import SIL
from vsr_htk.plan.decode_settings import Task
from vsr_htk.storage.model_file import ModelFile
from vsr_htk.transcription.confidence import (
    FrameScores,
    ScoredSpan,
    estimate_unit_confidence,
    estimate_word_confidence,
)
from vsr_htk.transcription.frame_weights import append_audio_weights
from vsr_htk.transcription.task_models import TaskModels, Word
from vsr_htk.transcription.word_search import WordSearch
from vsr_htk.utils.errors import VsrError

# The word that marks the silence between two sentences.
_SENTENCE_GAP = "GAP"
_MAX_SENTENCE_SECONDS = 60
# A stream is decoded in windows of at least this many sentence lengths.
_WINDOW_SENTENCE_COUNT = 4
# The search is forced into a final state at the end of a window, which distorts the last words.
# This many sentence lengths are therefore decoded again as part of the next window.
_OVERLAP_SENTENCE_COUNT = 2


class StreamingDecoder:
    """The decoder for one task of a model file."""

    def __init__(self, model: ModelFile, task: Task, frame_period: float) -> None:
        self.models, self._task = TaskModels(model, task, frame_period), task
        self._sentence_frame_count = min(
            model.header.longest_utterance, int(_MAX_SENTENCE_SECONDS / frame_period)
        )
        self._dictionary = model.parse_search_file(f"{task}/dictionary", read_dictionary)
        self._network = model.parse_search_file(f"{task}/network", read_network)
        fillers = (entry.word for entry in self._dictionary if not entry.output)
        self._silent_words = {*SILENCE_WORDS, *fillers, _SENTENCE_GAP}

    def recognise_sentence(self, vectors: np.ndarray) -> list[ScoredSpan]:
        """Decode `vectors`, of shape (frame_count, dimension), as exactly one sentence."""
        search = self._single_sentence_search
        if (path := search.find_best_path(vectors)) is None:
            raise VsrError(f"is too short: no path through the grammar fits {len(vectors)} frames")
        return self._score_words(search, path, vectors)

    def recognise_stream(self, blocks: Iterable[VectorBlock]) -> Iterator[ScoredSpan]:
        """Decode overlapping windows as any number of sentences, in bounded memory."""
        search = self._multi_sentence_search
        silence = append_audio_weights(self.models, self.models.silence_vector)
        min_frame_count = _WINDOW_SENTENCE_COUNT * self._sentence_frame_count
        window, window_start = np.empty((0, len(silence)), np.float32), 0
        for block in chain(blocks, [None]):
            if block is None or len(window) >= min_frame_count:
                path = search.find_best_path(window) or []
                split = len(window) if block is None else self._find_split(path, len(window))
                for span in self._score_words(search, path, window):
                    if span.end <= split:
                        yield span.shift_frames(window_start)
                window, window_start = window[split:], window_start + split
            if block is not None:
                vectors = np.where(block.mouth_active[:, None], block.vectors, silence)
                window = np.vstack([window, vectors])

    def find_best_path(self, vectors: np.ndarray) -> list[Word]:
        """Return the words and silences of any number of sentences, or none if no path fits."""
        is_short = len(vectors) <= self._sentence_frame_count
        search = self._single_sentence_search if is_short else self._multi_sentence_search
        return search.find_best_path(vectors) or []

    def _score_words(
        self, search: WordSearch, path: Sequence[Word], vectors: np.ndarray
    ) -> list[ScoredSpan]:
        is_output = [
            word.symbol not in self._silent_words and word.speech_segments for word in path
        ]
        if not any(is_output):
            return []
        scores = FrameScores(self.models, vectors)
        fits = scores.compute_fits(path)
        if self._task == "words":
            posteriors = search.compute_posteriors(path, scores.scale_log_likelihoods(path))
        spans = []
        for index, word in compress(enumerate(path), is_output):
            fit = fits[word.start : word.end].mean()
            if self._task == "words":
                seconds = (word.end - word.start) * self.models.frame_period
                confidence = estimate_word_confidence(posteriors[index], fit, seconds)
            else:
                confidence = estimate_unit_confidence(fit)
            spans.append(ScoredSpan(word.symbol, word.start, word.end, confidence))
        return spans

    def _find_split(self, path: Sequence[Word], frame_count: int) -> int:
        """Return the frame, within a window of `frame_count`, at which the next window starts.

        It lies between two sentences if possible, and otherwise between two tokens.
        """
        max_frame = frame_count - _OVERLAP_SENTENCE_COUNT * self._sentence_frame_count
        gaps = [
            min(word.end, max_frame)
            for word in path
            if word.symbol == _SENTENCE_GAP and word.start < max_frame
        ]
        ends = [w.end for w in path if w.symbol == _SENTENCE_GAP or w.symbol not in SILENCE_WORDS]
        for candidates in (gaps, [end for end in ends if end <= max_frame]):
            # An earlier split would advance the stream too little.
            if candidates and candidates[-1] > max_frame // 4:
                return candidates[-1]
        return min((end for end in ends if end > max_frame), default=max_frame)

    @cached_property
    def _single_sentence_search(self) -> WordSearch:
        return WordSearch(self.models, self._dictionary, self._network)

    @cached_property
    def _multi_sentence_search(self) -> WordSearch:
        """The search for zero or more sentences, each followed by `_SENTENCE_GAP`."""
        sentence_start, sentence_end = self._network.find_terminal_nodes()
        start, gap, end = (len(self._network.words) + offset for offset in range(3))
        loop_arcs = (
            Arc(start, sentence_start),
            Arc(start, gap),
            Arc(sentence_end, gap),
            Arc(gap, sentence_start),
            Arc(gap, end),
        )
        network = Network(
            (*self._network.words, None, _SENTENCE_GAP, None), (*self._network.arcs, *loop_arcs)
        )
        dictionary = [*self._dictionary, Pronunciation(_SENTENCE_GAP, _SENTENCE_GAP, (SIL,))]
        return WordSearch(self.models, dictionary, network)
