"""CMUdict's phone set, its acoustic classes, and the test for ARPAbet."""

import re
from collections.abc import Iterable

_VOWELS = "aa ae ah ao aw ay eh er ey ih iy ow oy uh uw"
_CONSONANTS = "b ch d dh f g hh jh k l m n ng p r s sh t th v w y z zh"
ACOUSTIC_CLASSES = {
    "vowel": _VOWELS,
    "front_vowel": "ae eh ey ih iy",
    "central_vowel": "ah er",
    "back_vowel": "aa ao ow uh uw",
    "high_vowel": "ih iy uh uw",
    "mid_vowel": "ah eh er ey ow",
    "low_vowel": "aa ae ao aw ay",
    "long_vowel": "aa ao er iy uw",
    "short_vowel": "ae ah eh ih uh",
    "diphthong": "aw ay ey ow oy",
    "front_glide": "ay ey oy",
    "rounded_vowel": "ao ow oy uh uw",
    "unrounded_vowel": "aa ae ah aw ay eh er ey ih iy",
    "consonant": _CONSONANTS,
    "voiced_consonant": "b d dh g jh l m n ng r v w y z zh",
    "voiceless": "ch f hh k p s sh t th",
    "stop": "b d g k p t",
    "voiced_stop": "b d g",
    "voiceless_stop": "k p t",
    "nasal": "m n ng",
    "fricative": "dh f hh s sh th v z zh",
    "voiced_fricative": "dh v z zh",
    "voiceless_fricative": "f hh s sh th",
    "affricate": "ch jh",
    "sibilant": "ch jh s sh z zh",
    "approximant": "l r w y",
    "liquid": "l r",
    "glide": "w y",
    "labial": "b f m p v w",
    "bilabial": "b m p",
    "labiodental": "f v",
    "dental": "dh th",
    "alveolar": "d l n s t z",
    "postalveolar": "ch jh r sh zh",
    "velar": "g k ng",
    "coronal": "ch d dh jh l n r s sh t th z zh",
}
PHONEMES = tuple(sorted(f"{_VOWELS} {_CONSONANTS}".split()))

# With the additional vowels of TIMIT and BEEP.
_ARPABET_VOWEL = re.compile(
    r"(a[aehowxy]|ax-?[hr]|e[ahry]|i[ahxy]|o[hwy]|u[ahwx])[012]?", re.IGNORECASE | re.ASCII
)
_CONSONANT_OR_NOISE = re.compile(
    r"[^\Waeiou\d]+|e[lmn]|eng|sil|pau|epi|h#", re.IGNORECASE | re.ASCII
)
_TONE = re.compile(r"\D[3-9]$")


def is_arpabet(phones: Iterable[str]) -> bool:
    """Return whether `phones` are English phones in ARPAbet, allowing a few additional symbols.

    Consonants are no evidence, because most phone sets have `b`, `d` and `f`.
    """
    candidates = {phone for phone in phones if not _CONSONANT_OR_NOISE.fullmatch(phone)}
    if any(map(_TONE.search, candidates)):
        return False
    vowels = {phone for phone in candidates if _ARPABET_VOWEL.fullmatch(phone)}
    other_count = len(candidates - vowels)
    return not other_count or other_count < len(set(map(normalise_phone, vowels)))


def normalise_phone(phone: str) -> str:
    """Return `phone` in lower case, without the stress digit of an ARPAbet vowel."""
    return (match[1] if (match := _ARPABET_VOWEL.fullmatch(phone)) else phone).lower()
