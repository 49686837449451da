"""Which of a corpus's clips and speakers the shipped network was pretrained on.

They are recognised by the publishers' file names, so that a manifest of those files counts too.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from vsr_htk.corpus.readers.grid import decode_sentence
from vsr_htk.corpus.utterance import Corpus
from vsr_htk.utils.resources import RECIPE_DIRECTORY

_LOMBARD_STEM = re.compile(r"(?P<speaker>s\d+)_[lp]_[a-z]{4}[1-9z][anps].*")
_GRID_SPEAKER = re.compile(r"s0?1(?![\da-z]).*")


class PretrainingOverlap(NamedTuple):
    utterances: list[str]
    """The ids of the clips that were in the pretraining data."""
    speakers: list[str]
    """The speakers who were in it, with those clips or others."""


def find_pretraining_overlap(corpus: Corpus, ids: Iterable[str]) -> PretrainingOverlap:
    utterances, speakers = [], set()
    for id_ in ids:
        speaker, video = corpus.speaker_by_id[id_], corpus.video_by_id[id_]
        stem = video.stem.lower()
        if match := _LOMBARD_STEM.fullmatch(stem):
            has_speaker = has_clip = match["speaker"] in _read_split("lombard-grid-train")
        else:
            names = (speaker.lower(), video.parent.name.lower())
            has_speaker = any(map(_GRID_SPEAKER.fullmatch, names)) and bool(decode_sentence(stem))
            has_clip = has_speaker and f"s1/{stem}" in _read_split("grid-s1-train")
        if has_speaker:
            speakers.add(speaker)
        if has_clip:
            utterances.append(id_)
    return PretrainingOverlap(utterances, sorted(speakers))


@cache
def _read_split(name: str) -> frozenset[str]:
    return frozenset((RECIPE_DIRECTORY / f"splits/{name}.txt").read_text().split())
