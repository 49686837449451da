"""Lombard GRID (Alghamdi et al. 2018): front/s2_l_bbim3a.mov is speaker, style and sentence."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from vsr_htk.corpus.directories import make_id, select_video_files, walk_directories
from vsr_htk.corpus.reader import CorpusReader
from vsr_htk.corpus.readers.grid import BRITISH_LETTERS, GRAMMAR, decode_sentence
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.corpus.utterance import Corpus, Utterance
from vsr_htk.htk.labels import Label
from vsr_htk.lang.silence import SIL
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_json

_FILE_STEM = re.compile(r"(?P<speaker>s\d+)_(?P<name>.+)")
_STYLE_PREFIXES = ("l_", "p_")  # Lombard and plain speech.
# The alignments cover about 0.3 s less than their videos. Phone classes explain the most variance
# of the mouth's appearance at this constant delay (measured on six training speakers).
VIDEO_DELAY_SECONDS = 0.15
_CMUDICT_PHONES = {"ax": "ah", "ia": "ih"}


def _add_utterances(corpus: Corpus, root: Path, settings: CorpusSettings) -> None:
    """Add the frontal videos. `root` is the corpus's directory, or its `front` directory."""
    videos: list[tuple[str, Path]] = []
    files: dict[str, Path] = {}
    for directory, subdirectory_names, file_names in walk_directories(root):
        subdirectory_names[:] = [name for name in subdirectory_names if name.lower() != "side"]
        videos += select_video_files(directory, file_names).items()
        files |= {name.lower(): directory / name for name in file_names}
    if root.name.lower() == "front":
        files |= {path.name.lower(): path for path in root.parent.glob("alignment/*.json")}
    for stem, video in videos:
        if not (match := _FILE_STEM.fullmatch(stem)):
            continue
        name, id_ = match["name"], make_id(match["speaker"], match["name"])
        words = decode_sentence(name[2:]) if name.startswith(_STYLE_PREFIXES) else ()
        utterance = Utterance(id_, match["speaker"], video, video, words)
        if first := corpus.video_by_id.get(id_):
            corpus.errors.append(f"{id_} occurs twice: {first} and {video}")
        elif "_wrong" in name:
            corpus.exclude_utterance(utterance, f"the corpus marks it as misread: {video.name}")
        elif not words:
            corpus.add_utterance(utterance, f"the file name is not SPEAKER_STYLE_CODE: {video}")
        else:
            corpus.add_utterance(utterance)
            if label_file := files.get(f"{stem}.json"):
                corpus.label_readers[id_] = partial(_read_alignment, label_file, words)


def _read_alignment(path: Path, words: Sequence[str]) -> list[Label]:
    """Read phones with Kaldi's position suffixes, such as `b_B`, as CMUdict's phonemes."""
    # This import loads NumPy, which inspecting a recipe's settings does not need.
    from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND

    labels: list[Label] = []
    remaining_words, previous_phone = iter(words), ""
    try:
        (entries,) = read_json(path).values()
        for entry in entries:
            phone, _, position = entry["phone"].lower().partition("_")
            offset, duration = (
                float(entry["offset"]) + VIDEO_DELAY_SECONDS,
                float(entry["duration"]),
            )
            start, end = (round(t * HTK_TIME_UNITS_PER_SECOND) for t in (offset, offset + duration))
            if (previous_phone, phone) == ("ax", "iy"):  # The corpus spells "j" as /jh ax iy/.
                labels[-1] = labels[-1]._replace(name="ey", end=end)
            else:
                starts_word = phone != SIL and position in ("b", "s")
                word = next(remaining_words, None) if starts_word else None
                labels.append(Label(_CMUDICT_PHONES.get(phone, phone), start, end, None, word))
            previous_phone = phone
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        cause = "expected one list of entries with `offset`, `duration` and `phone`"
        raise InputError(path, cause) from error
    # The silence before the first label's start belongs to the video too.
    if labels and labels[0].name == SIL:
        labels[0] = labels[0]._replace(start=0)
    return labels


READER = CorpusReader(
    add_utterances=_add_utterances,
    layout="videos such as front/s2_l_bbim3a.mov",
    grammar=GRAMMAR,
    pronunciations=BRITISH_LETTERS,
)
