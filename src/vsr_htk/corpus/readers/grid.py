"""The GRID corpus (Cooke et al. 2006), whose file names encode their sentences."""

import re
import string
from functools import partial
from pathlib import Path

from vsr_htk.corpus.directories import find_videos, make_id
from vsr_htk.corpus.reader import CorpusReader
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.corpus.utterance import Corpus, Utterance
from vsr_htk.lang.dictionary import Lexicon
from vsr_htk.lang.slot_grammar import format_slot_grammar
from vsr_htk.lang.text import DIGIT_WORDS

# For each slot of a sentence, the word that each character of a file name encodes.
_SLOTS = {
    "command": {"b": "bin", "l": "lay", "p": "place", "s": "set"},
    "colour": {"b": "blue", "g": "green", "r": "red", "w": "white"},
    "preposition": {"a": "at", "b": "by", "i": "in", "w": "with"},
    "letter": {letter: letter for letter in string.ascii_lowercase if letter != "w"},
    "digit": dict(zip("z123456789", DIGIT_WORDS, strict=True)),
    "adverb": {"a": "again", "n": "now", "p": "please", "s": "soon"},
}
BRITISH_LETTERS: Lexicon = {"a": (("ey",),), "z": (("z", "eh", "d"),)}
GRAMMAR = format_slot_grammar({slot: words.values() for slot, words in _SLOTS.items()})
_SPEAKER_DIRECTORY = re.compile(r"(s\d+)(?:[_.-].*)?")


def _add_utterances(corpus: Corpus, root: Path, settings: CorpusSettings) -> None:
    """Add every video under `root`. Alignment files are ignored, because copies misfile them."""
    videos = find_videos(root, partial(_get_speaker, root), corpus.errors)
    for (speaker, name), video in videos.items():
        words = decode_sentence(name)
        skip_reason = None if words else f"the file name does not encode a GRID sentence: {video}"
        utterance = Utterance(make_id(speaker, name), speaker, video, video, words)
        corpus.add_utterance(utterance, skip_reason)


def decode_sentence(name: str) -> tuple[str, ...]:
    """Return the words that a `name` such as `bbaf2n` encodes, or () if it is not a valid code."""
    words = tuple(slot.get(code, "") for slot, code in zip(_SLOTS.values(), name, strict=False))
    return words if len(name) == len(_SLOTS) and all(words) else ()


def _get_speaker(root: Path, directory: Path) -> str:
    """Return the innermost directory name like `s1` or `s1_processed`, else `directory`'s own."""
    for part in reversed((*root.parts[-1:], *directory.relative_to(root).parts)):
        if match := _SPEAKER_DIRECTORY.fullmatch(part.lower()):
            return match[1]
    return directory.name


READER = CorpusReader(
    add_utterances=_add_utterances,
    layout="videos such as s1/bbaf2n.mpg",
    grammar=GRAMMAR,
    pronunciations=BRITISH_LETTERS,
)
