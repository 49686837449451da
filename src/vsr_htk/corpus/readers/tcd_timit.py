"""TCD-TIMIT (Harte and Gillen 2015): GROUP/SPEAKER/Clips/CAMERA/SENTENCE.mp4."""

import re
from functools import partial
from pathlib import Path

from vsr_htk.corpus.directories import find_videos, make_id
from vsr_htk.corpus.prompts import read_prompts
from vsr_htk.corpus.reader import CorpusReader
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.corpus.utterance import Corpus, Utterance

_VOLUNTEER_ID = re.compile(r"\d+([fm])")  # The last letter is the gender.


def _add_utterances(corpus: Corpus, root: Path, settings: CorpusSettings) -> None:
    """Add the clips of `settings.camera` for every speaker under `root`."""
    prompts = read_prompts(root, settings.prompts)
    videos = find_videos(root, partial(_get_speaker, settings.camera), corpus.errors)
    for (speaker, name), video in videos.items():
        words, skip_reason = prompts.get_transcript(name)
        utterance = Utterance(make_id(speaker, name), speaker, video, video, words)
        corpus.add_utterance(utterance, skip_reason)
        if match := _VOLUNTEER_ID.fullmatch(speaker.lower()):
            corpus.genders[speaker] = match[1]


def _get_speaker(camera: str, directory: Path) -> str | None:
    if directory.name.lower() != camera:
        return None
    return next((path.name for path in directory.parents if path.name.lower() != "clips"), None)


READER = CorpusReader(
    add_utterances=_add_utterances,
    layout="videos such as volunteers/01M/Clips/straightcam/sa1.mp4, and TIMIT's PROMPTS.TXT",
    setting_names=("prompts", "camera"),
)
