"""The HMMs of one task of a model file. Feature vectors have shape (frame_count, dimension)."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vsr_htk.engine.builtin.decoding.lexicon import Lexicon
from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.engine.builtin.state_scorer import StateScorer
from vsr_htk.engine.recogniser import Recogniser
from vsr_htk.htk.dictionary import Pronunciation
from vsr_htk.htk.labels import Label
from vsr_htk.htk.models import read_model_list, read_models
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.lang.contexts import get_centre_unit
from vsr_htk.lang.silence import SIL, SILENCES
from vsr_htk.plan.decode_settings import Task
from vsr_htk.plan.streams import expand_to_htk_streams
from vsr_htk.storage.model_file import ModelFile

_FRAMES_PER_BATCH = 256


class Segment(NamedTuple):
    """The frames from `start` up to `end` that a path spends in one model."""

    unit: str
    start: int
    end: int
    model_index: int


class Word(NamedTuple):
    """A dictionary word on a path. `segments` includes any silence at its end."""

    symbol: str
    segments: list[Segment]

    @property
    def speech_segments(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.unit not in SILENCES]

    @property
    def start(self) -> int:
        return self.segments[0].start

    @property
    def end(self) -> int:
        """The end of the word's speech or, if it has none, of its silence."""
        return (self.speech_segments or self.segments)[-1].end


class TaskModels:
    """`frame_period` is in seconds."""

    def __init__(self, model: ModelFile, task: Task, frame_period: float) -> None:
        self.parameters, self.frame_period = model.header.searches[task], frame_period
        self.packed = PackedModels(
            model.parse_search_file(f"{task}/hmmdefs", read_models),
            model.parse_search_file(f"{task}/models.list", read_model_list),
        )
        self._model_indices = {name: index for index, name in enumerate(self.packed.names)}

    @property
    def has_separate_streams(self) -> bool:
        return self.packed.stream_count > 1

    def replace_stream_weights(self, weights: ArrayLike) -> TaskModels:
        """Return a shallow copy that scores and decodes with `weights`, one per modality."""
        models = copy(self)
        models.packed = self.packed.replace_stream_weights(expand_to_htk_streams(weights).tolist())
        for name in ("_scorer", "silence_vector"):  # These cached properties use the weights.
            vars(models).pop(name, None)
        return models

    @cached_property
    def _scorer(self) -> StateScorer:
        return StateScorer(self.packed, np.arange(len(self.packed.states)))

    @cached_property
    def unit_symbols(self) -> set[str]:
        """The HTK symbols of the units that have a model, without their contexts."""
        return set(map(get_centre_unit, self.packed.indices))

    @cached_property
    def unit_states(self) -> dict[str, np.ndarray]:
        """By the HTK symbol of each unit, the indices of its states in all contexts."""
        states: dict[str, set[int]] = {}
        for name, row in zip(self.packed.names, self.packed.topology.states.tolist(), strict=True):
            states.setdefault(get_centre_unit(name), set()).update(row)
        return {unit: np.array(sorted(indices - {-1})) for unit, indices in states.items()}

    @cached_property
    def silence_vector(self) -> np.ndarray:
        """The component mean that the silence model prefers most over every other unit."""
        silence_states = self.unit_states[SIL]
        candidates = np.array(
            [
                np.concatenate(means)
                for index in silence_states
                for means in product(*(m.means for m in self.packed.states[index].list_mixtures()))
            ],
            np.float32,
        )
        scores = self.score_states(candidates)
        margins = scores[silence_states].max(0) - np.delete(scores, silence_states, 0).max(0)
        return candidates[margins.argmax()]

    @property
    def min_silence_frame_count(self) -> int:
        topology = self.packed.topology
        return int(topology.min_frame_counts[topology.matrix_indices[self.packed.indices[SIL]]])

    def build_recogniser(self, dictionary: Iterable[Pronunciation]) -> Recogniser:
        lexicon = Lexicon(dictionary, self.packed.indices, self.parameters.contexts)
        return Recogniser(self.packed, lexicon)

    def score_states(
        self, vectors: np.ndarray, stream_weights: ArrayLike | None = None
    ) -> np.ndarray:
        """Return log likelihoods of shape (state_count, frame_count).

        `stream_weights` has one value per modality, or a row of them per frame.
        """
        if stream_weights is not None:
            stream_weights = expand_to_htk_streams(stream_weights)
        blocks = self._scorer.split_frames(vectors, stream_weights, _FRAMES_PER_BATCH)
        return np.hstack([self._scorer.compute_scores(*block, np.asarray) for block in blocks])

    def group_into_words(self, model_labels: Iterable[Label]) -> list[Word]:
        """Convert a decoder's model labels, which are in HTK time units, to words in frames."""
        htk_frame_period = round(self.frame_period * HTK_TIME_UNITS_PER_SECOND)
        words: list[Word] = []
        for name, start, end, _, symbol in model_labels:
            if symbol:
                words.append(Word(symbol, []))
            start, end = ((time or 0) // htk_frame_period for time in (start, end))
            segment = Segment(get_centre_unit(name), start, end, self._model_indices[name])
            if end > start:  # A tee model can take no frame.
                words[-1].segments.append(segment)
        return [word for word in words if word.segments]
