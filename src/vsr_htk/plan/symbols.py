"""The mapping between the user's words and phonemes and the symbols that HTK is given."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from vsr_htk.htk.labels import Label
from vsr_htk.htk.strings import make_symbol
from vsr_htk.lang.dictionary import Lexicon
from vsr_htk.lang.map_files import load_map
from vsr_htk.lang.networks import rename_vocabulary
from vsr_htk.lang.phones import ACOUSTIC_CLASSES, PHONEMES, is_arpabet
from vsr_htk.lang.silence import SIL, SP
from vsr_htk.lang.viseme_map import VisemeMap
from vsr_htk.lang.word_grammar import WordGrammar
from vsr_htk.plan.lang import Lang
from vsr_htk.plan.settings import HmmSettings
from vsr_htk.utils.errors import VsrError

_EXAMPLE_WORD = "word"  # stands for the words in a plan made without data
_MAX_UNIT_SYMBOL_LENGTH = 26  # HVite 3.4.1 crashes on triphones of 32-character symbols.


class SymbolTable:
    """With no lexicon, as in `audit`, it holds CMUdict's phonemes and no words."""

    def __init__(self, hmm: HmmSettings, lexicon: Lexicon | None) -> None:
        self._hmm = hmm
        self.viseme_map: VisemeMap | None = None
        if hmm.units not in ("phonemes", "words"):
            self.viseme_map = load_map(hmm.units)
        self._phoneme_lexicon = lexicon or {}
        if hmm.units == "words":
            lexicon = {word: ((word,),) for word in lexicon or (_EXAMPLE_WORD,)}
        self.unit_lexicon = lexicon or {}
        """The lexicon given or, for whole-word models, one in which each word is its own unit."""
        pronunciations = [phones for variants in (lexicon or {}).values() for phones in variants]
        self.phonemes = sorted(set().union(*pronunciations) if lexicon else PHONEMES)
        if self.viseme_map:
            self.viseme_map.require_phonemes(self.phonemes)
        self.unit_symbols = _assign_unit_symbols(self.convert_to_units(self.phonemes))
        self.word_symbols = {word: make_symbol(word) for word in lexicon or ()}
        self.unit_names = {name: unit for unit, name in self.unit_symbols.items()} | {SIL: SIL}
        self.word_names = {name: word for word, name in self.word_symbols.items()}
        self.lexicon = {
            self.word_symbols[word]: self._convert_pronunciations(word, variants)
            for word, variants in (lexicon or {}).items()
        }

    def convert_to_units(self, phonemes: Sequence[str]) -> list[str]:
        return self.viseme_map.transcribe(phonemes) if self.viseme_map else list(phonemes)

    def convert_alignment(self, phonemes: Sequence[Label], words: Sequence[str]) -> Sequence[Label]:
        """Return the aligned phonemes of the transcript `words` as aligned units."""
        if self._hmm.units == "words":
            return self._merge_into_words(phonemes, words)
        if not self.viseme_map:
            return phonemes
        return [
            Label(unit, phonemes[first].start, phonemes[stop - 1].end)
            for unit, first, stop in self.viseme_map.compute_spans(
                [label.name for label in phonemes]
            )
        ]

    def build_lang(self, grammar: WordGrammar | None, unscored_words: Iterable[str] = ()) -> Lang:
        network = grammar.network if grammar and grammar.source else None
        return Lang(
            units=tuple(sorted(self.unit_symbols.values())),
            classes=self._build_question_classes(),
            lexicon=self.lexicon,
            grammar=grammar.text if grammar and not network else None,
            grammar_words=tuple(map(make_symbol, grammar.words)) if grammar else (),
            network=network and rename_vocabulary(network, make_symbol),
            unscored_words=frozenset(map(make_symbol, unscored_words)),
            unit_names=self.unit_names,
            word_names=self.word_names,
        )

    def _merge_into_words(self, phonemes: Sequence[Label], words: Sequence[str]) -> list[Label]:
        """Return no labels if the phonemes mark no word starts, and do not spell `words`."""
        speech = [label for label in phonemes if label.name != SIL]
        starts = [index for index, label in enumerate(speech) if label.word]
        if len(starts) != len(words):
            # By the index of the next phoneme, the start of each word so far.
            paths: dict[int, list[int]] = {0: []}
            for word in words:
                paths = {
                    index + len(variant): [*path, index]
                    for index, path in paths.items()
                    for variant in self._phoneme_lexicon.get(word, ())
                    if tuple(x.name for x in speech[index : index + len(variant)]) == variant
                }
            if not (starts := paths.get(len(speech), [])):
                return []
        merged = [
            Label(word, speech[start].start, speech[stop - 1].end)
            for word, start, stop in zip(words, starts, [*starts[1:], len(speech)], strict=True)
        ]
        return sorted(
            [*merged, *(x for x in phonemes if x.name == SIL)], key=lambda x: x.start or 0
        )

    def _convert_pronunciations(
        self, word: str, variants: Iterable[Sequence[str]]
    ) -> tuple[tuple[str, ...], ...]:
        """Pronunciations that a viseme map makes equal are kept once."""
        converted = [
            tuple(self.unit_symbols[unit] for unit in self.convert_to_units(phonemes))
            for phonemes in variants
        ]
        if not all(converted):
            raise VsrError(f"the word {word!r} has no viseme under hmm.units={self._hmm.units}")
        return tuple(dict.fromkeys(converted))

    def _build_question_classes(self) -> Mapping[str, list[str]]:
        """A viseme belongs to a class of phonemes if all of its phonemes do."""
        classes: dict[str, Sequence[str]] = {k: v.split() for k, v in ACOUSTIC_CLASSES.items()}
        if self._hmm.tying.viseme_questions and is_arpabet(self.phonemes):
            classes |= {f"viseme_{k}": v for k, v in load_map("traditional").classes.items()}
        unit_phonemes: dict[str, set[str]] = {}
        for phoneme in self.phonemes:
            for unit in self.convert_to_units([phoneme]):
                unit_phonemes.setdefault(self.unit_symbols[unit], set()).add(phoneme)
        return {
            name: [unit for unit, phonemes in unit_phonemes.items() if phonemes <= set(members)]
            for name, members in classes.items()
        }


def _assign_unit_symbols(units: Iterable[str]) -> dict[str, str]:
    """Use a unit's name in lower case where that is unique, so that HTK's files stay readable."""
    distinct = sorted(set(units))
    counts = Counter([*(unit.lower() for unit in distinct), SIL, SP])
    symbols = {
        u: make_symbol(u.lower() if counts[u.lower()] == 1 else f"unit {u}") for u in distinct
    }
    return {unit: _shorten_symbol(symbol) for unit, symbol in symbols.items()}


def _shorten_symbol(symbol: str) -> str:
    if len(symbol) <= _MAX_UNIT_SYMBOL_LENGTH:
        return symbol
    digest = make_symbol(f"{symbol} ").rpartition("_")[2]
    return f"{symbol[: _MAX_UNIT_SYMBOL_LENGTH - len(digest) - 1]}_{digest}"
