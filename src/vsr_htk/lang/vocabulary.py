"""Match the words of a text to the headwords of a pronunciation dictionary."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from vsr_htk.lang.silence import SILENCES
from vsr_htk.lang.text import (
    iterate_stripped_forms,
    normalise_characters,
    normalise_word,
    remove_quotes,
    split_at_punctuation,
    strip_punctuation,
)

_TURKIC_LOWER_CASE = str.maketrans("Iİ", "ıi")
_FINAL_PUNCTUATION = ".!?"
_APOSTROPHE = re.compile("'")


class Vocabulary:
    """Converts text to words. An exact headword has priority over any normalisation.

    `words` maps each headword to the word that it is output as, which is "" for silence.
    """

    def __init__(self, words: Mapping[str, str], is_english: bool) -> None:
        self.is_english = is_english
        self._words = words
        self._words_by_token: dict[str, tuple[str, ...]] = {}

    def split_text(self, text: str) -> tuple[str, ...]:
        """Return the words of a transcript, without punctuation and silence words."""
        tokens = remove_quotes(unicodedata.normalize("NFC", text)).split()
        # The last full stop ends the sentence, even if the dictionary has both `A` and `A.`.
        if tokens and self._find_headword(last_token := tokens[-1].rstrip(_FINAL_PUNCTUATION)):
            tokens[-1] = last_token
        for token in tokens:
            if token not in self._words_by_token:
                self._words_by_token[token] = tuple(filter(None, self._split_token(token)))
        return tuple(word for token in tokens for word in self._words_by_token[token])

    def convert_word(self, token: str) -> str:
        """Return the word for one token of a grammar or a model; "" for silence or punctuation."""
        token = unicodedata.normalize("NFC", token)
        if headword := self._find_stripped_headword(token):
            return self._words[headword]
        word = strip_punctuation(normalise_characters(token))
        if word.lower() in SILENCES:
            return ""
        word = normalise_word(word) if self.is_english else word
        if headword := self._find_headword(word):
            return self._words[headword]
        return "-".join(self._words.get(self._find_headword(p)) or p for p in word.split("-"))

    def _split_token(self, token: str) -> list[str]:
        if headword := self._find_stripped_headword(token):
            return [self._words[headword]]
        parts = split_at_punctuation(normalise_characters(token))
        return [word for part in parts for word in self._split_clitics(part)]

    def _split_clitics(self, token: str) -> list[str]:
        """Split an unlisted word at apostrophes if its parts are listed: `l'` and `eau`."""
        if not self._find_stripped_headword(token):
            remainder, words = strip_punctuation(token), []
            while clitic := self._find_clitic(remainder):
                words.append(self._words[self._find_headword(clitic)])
                remainder = remainder[len(clitic) :]
                if headword := self._find_headword(remainder):
                    return [*words, self._words[headword]]
            if words and all(map(self._find_headword, remainder.split("-"))):
                return [*words, self.convert_word(remainder)]
        return [self.convert_word(token)]

    def _find_clitic(self, word: str) -> str:
        """Return the listed prefix of `word` that ends at or before its first inner apostrophe."""
        match = _APOSTROPHE.search(word, 1)
        prefixes = (word[: match.end()], word[: match.start()]) if match else ()
        return next(filter(self._find_headword, prefixes), "")

    def _find_stripped_headword(self, token: str) -> str:
        return next(filter(None, map(self._find_headword, iterate_stripped_forms(token))), "")

    def _find_headword(self, token: str) -> str:
        """Return the headword that equals `token`, else one that differs only in case, else ""."""
        if token in self._words:
            return token
        token = normalise_characters(token)
        for fold_case, headwords in self._case_indices:
            if headword := headwords.get(fold_case(token)):
                return headword
        return ""

    @cached_property
    def _case_indices(self) -> list[tuple[Callable[[str], str], dict[str, str]]]:
        """Case mappings in order of preference, each with the headwords by their mapped form."""
        # Of `US` and `us`, the token `Us` matches the one in lower case. Silence comes last.
        headwords = sorted(
            self._words, key=lambda word: (not self._words[word], not word.islower())
        )[::-1]
        forms = [word if word.isascii() else normalise_characters(word) for word in headwords]
        mappings: list[Callable[[str], str]] = [str.lower]
        if not self.is_english:
            is_turkic = any("ı" in form or "İ" in form for form in forms)
            mappings.insert(0 if is_turkic else 1, _convert_to_turkic_lower_case)
            mappings.append(_fold_case)
        return [(fold, dict(zip(map(fold, forms), headwords, strict=True))) for fold in mappings]


def assign_english_spellings(headwords: Iterable[str]) -> dict[str, str]:
    """Return each headword in lower case, unless that would make it equal to another."""
    lower_case = {
        word: (word if word.isascii() else normalise_characters(word)).lower() for word in headwords
    }
    counts = Counter(lower_case.values())
    return {word: lower if counts[lower] == 1 else word for word, lower in lower_case.items()}


def _convert_to_turkic_lower_case(word: str) -> str:
    return word.translate(_TURKIC_LOWER_CASE).lower()


def _fold_case(word: str) -> str:
    """Return Unicode's caseless form, in which `FUSS` equals `Fuß`."""
    return unicodedata.normalize("NFC", word.casefold())
