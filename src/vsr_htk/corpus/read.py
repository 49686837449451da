"""Read a corpus of any registered kind."""

import os
from pathlib import Path

from vsr_htk.corpus.id_lists import NameIndex
from vsr_htk.corpus.readers import READER_MODULES, load_reader
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.corpus.utterance import Corpus
from vsr_htk.utils.errors import InputError, UsageError, VsrError
from vsr_htk.utils.messages import format_truncated_list, raise_errors


def read_corpus(settings: CorpusSettings, needs_video: bool = True) -> Corpus:
    """Read a corpus. Raise one `VsrError` that lists all of its corpus-level errors, if any."""
    corpus = scan_corpus(settings, needs_video)
    raise_errors(corpus.errors)
    return corpus


def scan_corpus(
    settings: CorpusSettings, needs_video: bool = True, needs_text: bool = True
) -> Corpus:
    """Read a corpus, recording corpus-level errors in the result where reading can continue."""
    if settings.root is None:
        raise UsageError(
            "corpus.root is not set; set it in the recipe or with --set corpus.root=..."
        )
    root = Path(os.path.realpath(settings.root))
    reader = load_reader(settings.kind)
    if reader.root_type == "directory" and not root.is_dir():
        raise InputError(root, f"is not a directory, which corpus.kind={settings.kind} requires")
    corpus = reader.create_empty_corpus(needs_video)
    corpus.needs_text = needs_text
    reader.add_utterances(corpus, root, settings)
    if not corpus.speaker_by_id and not corpus.errors:
        raise InputError(root, f"contains no {settings.kind} corpus: expected {reader.layout}")
    if settings.speakers:
        _filter_speakers(corpus, settings.speakers)
    return corpus


def load_corpus_language(kind: str) -> Corpus:
    """Return an empty corpus with the grammar and pronunciations of `kind`. No file is read."""
    return load_reader(kind).create_empty_corpus()


def detect_corpus_kind(root: Path) -> str | None:
    """Return the first registered kind whose reader finds a usable utterance in `root`."""
    root_type = "file" if root.is_file() else "directory"
    for kind in READER_MODULES:
        if load_reader(kind).root_type != root_type:
            continue
        try:
            if scan_corpus(CorpusSettings(kind=kind, root=root)).utterances:
                return kind
        except VsrError:
            continue
    return None


def _filter_speakers(corpus: Corpus, names: tuple[str, ...]) -> None:
    """Remove from `corpus`, in place, every speaker that `names` does not match."""
    index = NameIndex(corpus.speaker_by_id)
    speakers = {speaker for name in names for speaker in index.find_speakers(name)}
    if unknown := [name for name in names if not index.find_speakers(name)]:
        available = format_truncated_list(sorted(set(corpus.speaker_by_id.values())))
        error = (
            f"corpus.speakers: the corpus has no {format_truncated_list(unknown)}, only {available}"
        )
        corpus.errors.append(error)
    selected = {
        id_: speaker for id_, speaker in corpus.speaker_by_id.items() if speaker in speakers
    }
    corpus.speaker_by_id = selected
    corpus.utterances = [utterance for utterance in corpus.utterances if utterance.id in selected]
    corpus.unusable_utterances = [
        unusable for unusable in corpus.unusable_utterances if unusable.id in selected
    ]
