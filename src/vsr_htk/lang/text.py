"""Split text into words, and the English rules for their spelling."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from vsr_htk.lang.silence import SILENCES

_PUNCTUATION_TRANSLATION = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc\u00b4`", "'")
    | dict.fromkeys("\u2010\u2011", "-")
    | dict.fromkeys("\u00ad\u200b\ufeff")
)
# The clause and quotation marks of Arabic, Armenian, Devanagari, Ethiopic, CJK and Latin scripts.
_SCRIPT_PUNCTUATION = "،؛؟۔։।॥፡።፣፤、。，；：！？（）「」『』《》…«»„“”¿¡–—"
_WORD_BOUNDARY = re.compile(
    rf'[\s;!?(){{}}"{_SCRIPT_PUNCTUATION}]+|-{{2,}}|\.{{2,}}|(?<!\d)[,:]|[,:](?!\d)'
)
_QUOTED = re.compile(r"(?<![\w'])'(\w(?:[^']|(?<=\w)'(?=\w))*)'(?![\w'])")
# These characters represent speech or annotations, so removing them would alter the transcript.
_PRESERVED_PUNCTUATION = "'%&#@[]"
# The maximum count of punctuation marks that can belong to either end of a headword.
_MAX_AFFIX_LENGTH = 3

_SMALL_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
DIGIT_WORDS = tuple(_SMALL_NUMBERS.split()[:10])
# Larger numbers have several verbalisations (1984, 101), so they are left to the user's dictionary.
_NUMBER_WORDS = {str(number): word for number, word in enumerate(_SMALL_NUMBERS.split())} | {
    f"{tens}{unit}": f"{word}-{DIGIT_WORDS[unit]}" if unit else word
    for tens, word in enumerate(_TENS.split(), start=2)
    for unit in range(10)
}


def normalise_text(text: str) -> tuple[str, ...]:
    """Return the words of English `text`: lower case, unpunctuated, numbers to 99 spelled out."""
    tokens = split_at_punctuation(remove_quotes(normalise_characters(text)))
    words = (normalise_word(token) for token in tokens)
    return tuple(word for word in words if word and word not in SILENCES)


@lru_cache(maxsize=1 << 16)
def normalise_word(token: str) -> str:
    """Normalise an English word. Pure punctuation becomes empty."""
    word = strip_punctuation(normalise_characters(token).lower())
    return _NUMBER_WORDS.get(word, unicodedata.normalize("NFC", word))


def normalise_characters(text: str) -> str:
    """Return `text` in NFKC, with ASCII apostrophes and hyphens, and without soft hyphens."""
    if text.isascii():
        return text.replace("`", "'")
    text = unicodedata.normalize("NFKC", text.translate(_PUNCTUATION_TRANSLATION))
    return text.translate(_PUNCTUATION_TRANSLATION)


def remove_quotes(text: str) -> str:
    """Remove pairs of single quotes, and keep apostrophes."""
    return _QUOTED.sub(r"\1", text.replace("\u2018", "'").replace("\u2019", "'"))


def split_at_punctuation(text: str) -> list[str]:
    return [token for token in _WORD_BOUNDARY.split(text) if token]


def strip_punctuation(token: str) -> str:
    if token.isalnum():
        return token
    word = token.strip("".join(filter(_is_punctuation, token)))
    return word if word.strip("'") else ""


def iterate_stripped_forms(token: str) -> Iterator[str]:
    """Yield `token` with more and more of the punctuation at its ends removed."""
    yield token
    if (word := strip_punctuation(token)) and word != token:
        word_start = token.index(word)
        word_end = word_start + len(word)
        for start in range(max(word_start - _MAX_AFFIX_LENGTH, 0), word_start + 1):
            for end in range(min(word_end + _MAX_AFFIX_LENGTH, len(token)), word_end - 1, -1):
                yield token[start:end]


def strip_accents(word: str) -> str:
    """Remove the combining marks from `word`, for lookup in an ASCII dictionary."""
    if word.isascii():
        return word
    return "".join(
        character
        for character in unicodedata.normalize("NFD", word)
        if not unicodedata.combining(character)
    )


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] in "PC" and character not in _PRESERVED_PUNCTUATION
