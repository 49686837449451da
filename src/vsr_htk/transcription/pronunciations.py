"""The pronunciations of a transcript's words, in the units of a model file."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from vsr_htk.htk.dictionary import Pronunciation
from vsr_htk.lang.lexicon import load_lexicon
from vsr_htk.lang.settings import LexiconSettings
from vsr_htk.lang.silence import SENTENCE_END, SENTENCE_START, SIL
from vsr_htk.lang.viseme_map import VisemeMap
from vsr_htk.storage.model_file import ModelHeader
from vsr_htk.utils.errors import InputError

Pronunciations = Mapping[str, Sequence[tuple[str, ...]]]
"""By word, its alternative sequences of HTK symbols."""


def build_alignment_dictionary(
    pronunciations: Pronunciations, words: Iterable[str]
) -> list[Pronunciation]:
    """Return the sentence boundaries and `words`, each with and without a following silence."""
    return [Pronunciation(word, "", (SIL,)) for word in (SENTENCE_START, SENTENCE_END)] + [
        Pronunciation(word, word, symbols + suffix)
        for word in dict.fromkeys(words)
        for symbols in pronunciations[word]
        for suffix in ((), (SIL,))
    ]


def find_pronunciations(
    model_path: Path, header: ModelHeader, words: Sequence[str], trained_symbols: Collection[str]
) -> dict[str, list[tuple[str, ...]]]:
    """Return each word's pronunciations, as HTK symbols, whose units are all trained."""
    viseme_map = VisemeMap(
        header.name, header.viseme_classes or {}, joins_next=frozenset(header.joins_next)
    )
    symbol_by_unit = {
        unit: htk_symbol
        for htk_symbol, unit in header.names.get("phones", {}).items()
        if htk_symbol in trained_symbols
    }
    symbol_sequences = {}
    lexicon = load_lexicon(LexiconSettings(), header.lexicon, words, header.text_rules)
    for word, pronunciations in lexicon.items():
        unit_sequences = [
            viseme_map.transcribe(phonemes) if viseme_map.classes else list(phonemes)
            for phonemes in pronunciations
        ]
        symbol_sequences[word] = [
            tuple(symbol_by_unit[unit] for unit in units)
            for units in unit_sequences
            if set(units) <= symbol_by_unit.keys()
        ]
        if not symbol_sequences[word]:
            missing = " ".join(unit for unit in unit_sequences[0] if unit not in symbol_by_unit)
            raise InputError(model_path, f"was not trained on /{missing}/, which {word!r} needs")
    return symbol_sequences
