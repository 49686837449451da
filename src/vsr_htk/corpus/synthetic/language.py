"""An artificial language of syllables with planted viseme classes.

A sentence has six slots. Each slot offers one syllable for every pair of a consonant class and a
vowel class, and the phonemes that realise a pair vary between slots. The grammar can therefore
identify every word from its visemes, while a phoneme's context does not predict which member of
its class it is.
"""

from vsr_htk.lang.dictionary import Lexicon

CONSONANT_CLASSES = {
    "closed": ("p", "b", "m"),
    "bitten": ("f", "v"),
    "tongue": ("t", "d", "n"),
    "pouted": ("sh", "ch", "jh"),
}
VOWEL_CLASSES = {"open": ("aa", "ay"), "spread": ("iy", "ey"), "round": ("uw", "ow")}
PLANTED_CLASSES = CONSONANT_CLASSES | VOWEL_CLASSES
CLASS_BY_PHONEME = {
    phoneme: name for name, phonemes in PLANTED_CLASSES.items() for phoneme in phonemes
}

_SLOT_NAMES = ("first", "second", "third", "fourth", "fifth", "sixth")
_SPELLINGS = {"jh": "j", "aa": "ah", "ay": "igh", "iy": "ee", "ey": "ay", "uw": "oo", "ow": "oh"}


def _build_slot_lexicon(slot_index: int) -> Lexicon:
    lexicon: Lexicon = {}
    for row, consonants in enumerate(CONSONANT_CLASSES.values()):
        for column, vowels in enumerate(VOWEL_CLASSES.values()):
            rotation = (slot_index + row + 2 * column) % len(_SLOT_NAMES)
            phonemes = (
                consonants[rotation * len(consonants) // len(_SLOT_NAMES)],
                vowels[rotation % len(vowels)],
            )
            word = "".join(_SPELLINGS.get(phoneme, phoneme) for phoneme in phonemes)
            lexicon[word] = (phonemes,)
    return lexicon


_SLOT_LEXICONS = {name: _build_slot_lexicon(index) for index, name in enumerate(_SLOT_NAMES)}
SLOTS = {name: tuple(lexicon) for name, lexicon in _SLOT_LEXICONS.items()}
LEXICON = {
    word: pronunciations
    for lexicon in _SLOT_LEXICONS.values()
    for word, pronunciations in lexicon.items()
}
