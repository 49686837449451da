"""Recognition and forced alignment of feature arrays in memory."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from vsr_htk.engine.builtin.caches import LruCache
from vsr_htk.engine.builtin.decoding.compilation import compile_network
from vsr_htk.engine.builtin.decoding.lexicon import ContextMode, Lexicon
from vsr_htk.engine.builtin.decoding.viterbi import PathStep, ViterbiSearch
from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.htk.dictionary import Pronunciation
from vsr_htk.htk.labels import Label
from vsr_htk.htk.models import ModelSet
from vsr_htk.htk.network import Network
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.utils.errors import VsrError


class Recogniser:
    """Acoustic models with their dictionary. It and its decoders are thread-safe."""

    def __init__(self, models: PackedModels, lexicon: Lexicon) -> None:
        self.models = models
        self.lexicon = lexicon

    @classmethod
    def build(
        cls,
        models: ModelSet,
        model_list: Mapping[str, str],
        dictionary: Iterable[Pronunciation],
        context: ContextMode,
    ) -> Recogniser:
        """`model_list` maps logical to physical model names, as `read_model_list` returns it."""
        packed = PackedModels(models, model_list)
        return cls(packed, Lexicon(dictionary, packed.indices, context))

    def decoder(self, network: Network, *, model_labels: bool = False) -> Decoder:
        """Compile `network`. With `model_labels`, the decoder labels models instead of words."""
        return Decoder(self, network, model_labels=model_labels)

    def align(
        self,
        words: Iterable[str],
        vectors: np.ndarray,
        period: float,
        *,
        model_labels: bool = False,
    ) -> list[Label] | None:
        """Return the forced alignment of `words`, or None if `vectors` has too few frames."""
        return self.decoder(Network.from_word_sequence(words), model_labels=model_labels).decode(
            vectors, period
        )


class Decoder:
    """A word network compiled for Viterbi search."""

    def __init__(
        self,
        recogniser: Recogniser,
        network: Network,
        *,
        model_labels: bool = False,
        likelihood_cache: LruCache | None = None,
    ) -> None:
        self._models, self._words = recogniser.models, recogniser.lexicon.entries
        self._model_labels = model_labels
        trellis = compile_network(network, recogniser.lexicon, self._models.topology, model_labels)
        self._search = ViterbiSearch(trellis, self._models, likelihood_cache)

    def decode(
        self,
        vectors: np.ndarray,
        period: float,
        *,
        penalty: float = 0.0,
        scale: float = 1.0,
        beam: float = 0.0,
        stream_weights: ArrayLike | None = None,
    ) -> list[Label] | None:
        """Return the labels that HVite would write, or None if no path exists.

        `vectors` has shape (frame_count, dimension), and `period` is the frame period in seconds.
        Label times are in HTK time units of 100 ns. A word with an empty output symbol has no
        label. A model's label carries the word that starts with that model, if any. `beam` is
        HVite's `-t`; 0 is an exact search. `stream_weights`, of shape (stream_count,) or
        (frame_count, stream_count), replaces the weights of the models.
        """
        vectors = np.require(vectors, np.float32, ["C", "W"])
        if vectors.shape[1:] != (dimension := self._models.source.dimension,):
            raise VsrError(
                f"the models need {dimension} values per frame, but got shape {vectors.shape}"
            )
        path = self._search.find_best_path(
            vectors, float(penalty), float(scale), float(beam), stream_weights
        )
        return (
            None
            if path is None
            else self._build_labels(path, round(period * HTK_TIME_UNITS_PER_SECOND))
        )

    def _build_labels(self, path: list[PathStep], htk_frame_period: int) -> list[Label]:
        labels: list[Label] = []
        start, previous_score, word_start = 0, 0.0, 0
        for node_label, frame, score in path:
            index, is_model = divmod(node_label, 2)
            if is_model:
                labels.append(
                    Label(
                        self._models.names[index],
                        start,
                        frame * htk_frame_period,
                        score - previous_score,
                    )
                )
            elif self._model_labels:
                if word_start < len(labels):  # A pronunciation can have no models.
                    labels[word_start] = Label(*labels[word_start][:4], self._words[index].word)
                word_start = len(labels)
            elif output := self._words[index].output:
                labels.append(
                    Label(output, start, frame * htk_frame_period, score - previous_score)
                )
            start, previous_score = frame * htk_frame_period, score
        return labels
