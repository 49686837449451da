"""VidTIMIT (Sanderson and Lovell 2009).

The publisher's layout is SPEAKER/video/SENTENCE/001... with SPEAKER/audio/SENTENCE.wav. Other
copies hold one video file per sentence, in SPEAKER/ or SPEAKER/video/.
"""

import re
from pathlib import Path

from vsr_htk.corpus.directories import (
    filter_visible_names,
    make_id,
    select_video_files,
    walk_directories,
)
from vsr_htk.corpus.prompts import Prompts, read_prompts
from vsr_htk.corpus.reader import CorpusReader
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.corpus.utterance import Corpus, Utterance

_HEAD_ROTATION_NAME = re.compile(r"head\d*")  # These clips contain no speech.
_SENTENCE_ID = re.compile(r"s[aix]\d+")
_TIMIT_SPEAKER_ID = re.compile(r"[fm][a-z]{3}\d")  # The first letter is the gender.

# The corpus misnames these clips, in both video and audio. The sentence ids come from TIMIT's
# speaker lists. The key includes the speaker because si1425 and si2028 are also valid ids.
_SENTENCE_ID_CORRECTIONS = {
    ("mdbb0", "sx1195"): "si1195",
    ("mmdb1", "sx1625"): "si1625",
    ("mmdm2", "si1425"): "si1452",
    ("mmdm2", "si2028"): "si2082",
}


def _add_utterances(corpus: Corpus, root: Path, settings: CorpusSettings) -> None:
    """Add every speaker directory under `root`, which may itself be a speaker directory."""
    prompts = read_prompts(root, settings.prompts)
    speaker_directories: dict[str, Path] = {}
    for directory, subdirectory_names, file_names in walk_directories(root):
        speaker = directory.name.lower()
        is_timit_speaker = _TIMIT_SPEAKER_ID.fullmatch(speaker)
        subdirectories = {name.lower(): directory / name for name in subdirectory_names}
        # Without the speaker id check, TCD-TIMIT's straightcam/sa1.mp4 would match this layout.
        videos = (
            _select_sentences(select_video_files(directory, file_names)) if is_timit_speaker else {}
        )
        if not videos and subdirectories.keys().isdisjoint({"video", "audio"}):
            continue
        subdirectory_names[:] = [
            name for name in subdirectory_names if name.lower() not in ("video", "audio")
        ]
        if (first := speaker_directories.setdefault(speaker, directory)) != directory:
            corpus.errors.append(f"speaker {speaker} occurs twice: {first} and {directory}")
            continue
        if is_timit_speaker:
            corpus.genders[speaker] = speaker[0]
        videos |= _list_videos(subdirectories.get("video"))
        audio_files = _select_sentences(
            _list_wav_files(directory) | _list_wav_files(subdirectories.get("video"))
        ) | _list_wav_files(subdirectories.get("audio"))
        _add_speaker(corpus, prompts, directory, videos, audio_files)


def _add_speaker(
    corpus: Corpus,
    prompts: Prompts,
    speaker_directory: Path,
    videos: dict[str, Path],
    audio_files: dict[str, Path],
) -> None:
    """Add one utterance per sentence. Both dictionaries are keyed by the name on disk."""
    speaker = speaker_directory.name.lower()

    def get_sentence_id(name: str) -> str:
        return _SENTENCE_ID_CORRECTIONS.get((speaker, name), name)

    # Pairing by sentence id also handles a copy that corrected only the video's or audio's name.
    audio_by_sentence = {get_sentence_id(name): path for name, path in audio_files.items()}
    name_by_sentence = {get_sentence_id(name): name for name in (*audio_files, *videos)}
    for name in sorted(name_by_sentence.values()):
        if not _HEAD_ROTATION_NAME.fullmatch(name):
            sentence_id = get_sentence_id(name)
            video = videos.get(name, speaker_directory / "video" / name)
            audio = audio_by_sentence.get(sentence_id, video if video.is_file() else None)
            words, skip_reason = prompts.get_transcript(sentence_id)
            utterance = Utterance(make_id(speaker, name), speaker, video, audio, words)
            corpus.add_utterance(utterance, skip_reason)


def _select_sentences(paths: dict[str, Path]) -> dict[str, Path]:
    return {name: path for name, path in paths.items() if _SENTENCE_ID.fullmatch(name)}


def _list_videos(directory: Path | None) -> dict[str, Path]:
    """Return video files and frame directories by lower-case name. Frames take precedence."""
    if directory is None:
        return {}
    names = filter_visible_names(path.name for path in directory.iterdir())
    frames = {name.lower(): directory / name for name in names if (directory / name).is_dir()}
    return select_video_files(directory, names) | frames


def _list_wav_files(directory: Path | None) -> dict[str, Path]:
    if directory is None:
        return {}
    paths = (
        directory / name for name in filter_visible_names(path.name for path in directory.iterdir())
    )
    return {path.stem.lower(): path for path in paths if path.suffix.lower() == ".wav"}


READER = CorpusReader(
    add_utterances=_add_utterances,
    layout="frames such as fadg0/video/sa1/001 or videos such as fadg0/sa1.avi, "
    "and TIMIT's PROMPTS.TXT",
    setting_names=("prompts",),
)
