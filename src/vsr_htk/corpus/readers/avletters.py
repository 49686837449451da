"""AVLetters (Matthews et al. 2002): Lips/A1_Anya-lips.mat is letter A, repetition 1."""

import re
import string
from pathlib import Path

from vsr_htk.corpus.directories import make_id, walk_directories
from vsr_htk.corpus.reader import CorpusReader
from vsr_htk.corpus.readers.grid import BRITISH_LETTERS
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.corpus.utterance import Corpus, Utterance
from vsr_htk.lang.slot_grammar import format_slot_grammar

_FILE_NAME = re.compile(r"(?P<name>[^_]+)_(?P<speaker>.+)-lips\.mat")
_LETTER_AND_REPETITION = re.compile(r"[a-z]\d+")


def _add_utterances(corpus: Corpus, root: Path, settings: CorpusSettings) -> None:
    """Add every array of mouth crops under `root`. The corpus has MFCCs, but no audio signal."""
    for directory, _, file_names in walk_directories(root):
        for file_name in file_names:
            if not (match := _FILE_NAME.fullmatch(file_name.lower())):
                continue
            name, speaker, video = match["name"], match["speaker"], directory / file_name
            id_ = make_id(speaker, name)
            if first := corpus.video_by_id.get(id_):
                corpus.errors.append(f"{id_} occurs twice: {first} and {video}")
            elif _LETTER_AND_REPETITION.fullmatch(name):
                corpus.add_utterance(Utterance(id_, speaker, video, None, (name[0],)))
            else:
                skip_reason = f"the file name does not start with a letter and a number: {video}"
                corpus.add_utterance(Utterance(id_, speaker, video, None, ()), skip_reason)


READER = CorpusReader(
    add_utterances=_add_utterances,
    layout="arrays of mouth crops such as Lips/A1_Anya-lips.mat",
    grammar=format_slot_grammar({"letter": string.ascii_lowercase}),
    pronunciations=BRITISH_LETTERS,
    recipe_defaults={"features.locator.method": "whole-frame"},
)
