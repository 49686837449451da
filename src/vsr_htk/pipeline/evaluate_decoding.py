"""Recognising utterances with a model file as the run that trained it recognised its test set."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from vsr_htk.engine.recogniser import Decoder, Recogniser
from vsr_htk.features.feature_set import FeatureSet
from vsr_htk.htk.dictionary import Pronunciation, read_dictionary
from vsr_htk.htk.models import ModelSet, read_model_list, read_models
from vsr_htk.htk.network import Network, read_network
from vsr_htk.lang.contexts import Units
from vsr_htk.lang.dictionary import Lexicon
from vsr_htk.lang.silence import SENTENCE_END, SENTENCE_START, SIL, SP
from vsr_htk.lang.viseme_map import VisemeMap
from vsr_htk.plan.decode_settings import Task
from vsr_htk.plan.resources import Resources
from vsr_htk.plan.streams import expand_to_htk_streams
from vsr_htk.runtime.cache import compute_cache_key
from vsr_htk.runtime.workers import Workers
from vsr_htk.storage.model_file import MONOPHONE_FILES, SEARCH_FILES, ModelFile
from vsr_htk.storage.results import StreamUsage

Transcripts = dict[str, list[str]]


class ModelSearch:
    """One task of a model file. Labels are spelled as the user spells them."""

    def __init__(self, model: ModelFile, task: Task) -> None:
        self._model, self._task = model, task
        self._parameters = model.header.searches[task]
        self._spellings = model.header.names.get(task, {})
        self._dictionary = model.parse_search_file(f"{task}/dictionary", read_dictionary)

    @cached_property
    def models(self) -> ModelSet:
        return self._model.parse_search_file(f"{self._task}/hmmdefs", read_models)

    @cached_property
    def network(self) -> Network:
        return self._model.parse_search_file(f"{self._task}/network", read_network)

    @property
    def vocabulary(self) -> set[str]:
        """The labels that the search can output."""
        outputs = {entry.output for entry in self._dictionary if entry.output}
        return {self._spellings.get(output, output) for output in outputs}

    @property
    def unscored_words(self) -> set[str]:
        """The words that are modelled, but never output."""
        return {self._spellings.get(each.word, "") for each in self._dictionary if not each.output}

    @property
    def scores_silence(self) -> bool:
        return any(entry.word == SENTENCE_START and entry.output for entry in self._dictionary)

    def recognise_utterances(
        self,
        features: FeatureSet,
        resources: Resources,
        workers: Workers,
        usages: Mapping[str, StreamUsage],
    ) -> Transcripts:
        """Return the hypothesis of each utterance, which is empty if no path fits its frames.

        `workers` must be local, because its threads share one compiled network. `usages` has each
        utterance's audio weight, if the model has two streams.
        """
        files = [self._model.search_files[f"{self._task}/{name}"] for name in SEARCH_FILES]
        search_key = compute_cache_key(files, self._parameters, resources.engine.checksums)
        weights = {id_: usage.audio_weight for id_, usage in usages.items()}
        keys = {
            id_: compute_cache_key(search_key, key, weights.get(id_))
            for id_, key in features.cache_keys.items()
        }
        symbols = {id_: resources.cache.load("hypotheses", key) for id_, key in keys.items()}

        def recognise_utterance(decoder: Decoder, id_: str) -> list[str]:
            vectors = features.load_vectors(id_)
            hypothesis = self._decode(decoder, vectors, features.frame_period, weights.get(id_))
            resources.cache.store("hypotheses", keys[id_], hypothesis)
            return hypothesis

        if pending_ids := [id_ for id_, hypothesis in symbols.items() if hypothesis is None]:
            recognise: Callable[[str], list[str]] = partial(recognise_utterance, self._compile())
            hypotheses = workers.map(
                recognise, pending_ids, f"Recognise {self._task}", threads=True
            )
            symbols |= dict(zip(pending_ids, hypotheses, strict=True))
        return {
            id_: [self._spellings.get(symbol, symbol) for symbol in hypothesis or ()]
            for id_, hypothesis in symbols.items()
        }

    def _compile(self) -> Decoder:
        model_list = self._model.parse_search_file(f"{self._task}/models.list", read_model_list)
        contexts = self._parameters.contexts
        recogniser = Recogniser.build(self.models, model_list, self._dictionary, contexts)
        return recogniser.decoder(self.network)

    def _decode(
        self, decoder: Decoder, vectors: np.ndarray, frame_period: float, audio_weight: float | None
    ) -> list[str]:
        penalty, scale = self._parameters.penalty, self._parameters.scale
        decode = partial(decoder.decode, vectors, frame_period, penalty=penalty, scale=scale)
        if audio_weight is not None:
            weights = expand_to_htk_streams((1 - audio_weight, audio_weight))
            decode = partial(decode, stream_weights=weights)
        beam = self._parameters.beam
        labels = decode(beam=beam) if beam else None
        if labels is None:  # As in a run, an utterance that the beam loses is decoded without it.
            labels = decode()
        return [label.name for label in labels or ()]


def convert_lexicon(model: ModelFile, lexicon: Lexicon) -> dict[str, list[Units]]:
    """Return the pronunciations in the model's units, without any that its viseme map lacks."""
    header = model.header
    if not header.viseme_classes:
        return {word: list(variants) for word, variants in lexicon.items()}
    visemes = VisemeMap(header.name, header.viseme_classes, joins_next=frozenset(header.joins_next))
    converted = {
        word: [
            tuple(visemes.transcribe(p)) for p in variants if not visemes.find_missing_phonemes(p)
        ]
        for word, variants in lexicon.items()
    }
    return {word: list(dict.fromkeys(variants)) for word, variants in converted.items() if variants}


def build_unit_references(
    model: ModelFile,
    transcripts: Mapping[str, Sequence[str]],
    lexicon: Mapping[str, Sequence[Units]],
    features: FeatureSet,
) -> Transcripts:
    """Spell each word in units, by its first pronunciation unless the model realigns references.

    A word that `lexicon` lacks is omitted.
    """
    indices = (
        _realign(model, transcripts, lexicon, features) if model.header.realigns_references else {}
    )
    return {
        id_: [
            unit
            for word, index in zip(words, indices.get(id_) or [0] * len(words), strict=True)
            if word in lexicon
            for unit in lexicon[word][index]
        ]
        for id_, words in transcripts.items()
    }


def _realign(
    model: ModelFile,
    transcripts: Mapping[str, Sequence[str]],
    lexicon: Mapping[str, Sequence[Units]],
    features: FeatureSet,
) -> dict[str, list[int]]:
    """Return the index of the best pronunciation of each word, for the utterances that align."""
    models_name, list_name = MONOPHONE_FILES
    model_list = model.parse_search_file(list_name, read_model_list)
    symbols = {unit: symbol for symbol, unit in model.header.names["phones"].items()}
    short_pause = (SP,) if SP in model_list else ()
    # The output symbol of a pronunciation is its index.
    dictionary = [
        Pronunciation(word, str(index), (*map(symbols.__getitem__, units), *short_pause))
        for word, variants in lexicon.items()
        for index, units in enumerate(variants)
        if symbols.keys() >= set(units)
    ]
    known_words = {entry.word for entry in dictionary}
    dictionary += [Pronunciation(word, "", (SIL,)) for word in (SENTENCE_START, SENTENCE_END)]
    monophones = model.parse_search_file(models_name, read_models)
    recogniser = Recogniser.build(monophones, model_list, dictionary, "none")
    indices = {}
    for id_ in features.frame_counts:
        if known_words.issuperset(transcripts[id_]):
            words = [SENTENCE_START, *transcripts[id_], SENTENCE_END]
            labels = recogniser.align(words, features.load_vectors(id_), features.frame_period)
            indices[id_] = [int(label.name) for label in labels or ()]
    return indices
