"""Read references or hypotheses in any format that HResults or sclite reads."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from vsr_htk.analysis import label_files, nist_files
from vsr_htk.analysis.transcript_files import index_by_id, parse_transcripts
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text

_HTK_NULL_LABEL = "???"
_NIST_FORMATS = ("trn", "stm", "ctm")
_HTK_FORMATS = ("MLF", "label file", "label directory")


@dataclass(frozen=True)
class Transcription:
    """The content of one file or directory. Ids and labels are in Unicode NFC."""

    path: Path
    format: str
    labels: dict[str, list[str]]
    """By utterance id. The id of an MLF entry is its pattern, without `*/` and the extension."""
    upper_level: dict[str, list[str]] = field(default_factory=dict)
    """The labels of HTK's second level, such as the words above `HVite -m`'s models."""
    speakers: dict[str, str] = field(default_factory=dict)
    segments: list[nist_files.Segment] = field(default_factory=list)
    timed_words: dict[nist_files.Channel, list[nist_files.TimedWord]] = field(default_factory=dict)

    @property
    def is_nist(self) -> bool:
        return self.format in _NIST_FORMATS

    @property
    def is_htk(self) -> bool:
        return self.format in _HTK_FORMATS


def read_transcription(path: Path, label_suffix: str) -> Transcription:
    """Read a file, or a directory of label files, preferably those that end in `label_suffix`."""
    if path.is_dir():
        entries = label_files.read_label_directory(path, label_suffix)
        return _convert_label_entries(path, "label directory", entries)
    text = normalise_unicode(read_text(path))
    if text.lstrip().upper().startswith("#!MLF!#"):
        return _convert_label_entries(path, "MLF", label_files.parse_master_label_file(text, path))
    if re.match(r'\s*"\S+\.(lab|rec)"\s*\n', text):
        raise InputError(path, "is a master label file without its first line, #!MLF!#")
    is_label_file = path.suffix.lower() in label_files.LABEL_SUFFIXES
    nist_format = None if is_label_file else nist_files.detect_nist_format(text, path)
    if nist_format:
        return _parse_nist_file(text, path, nist_format)
    if is_label_file or label_files.has_timed_labels(text):
        labels = label_files.parse_label_file(text, path)
        return _convert_label_entries(path, "label file", [(path.stem, labels)])
    transcripts = {
        id_.removeprefix("*/"): each for id_, each in parse_transcripts(text, path).items()
    }
    return Transcription(path, "text", transcripts)


def normalise_unicode(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def infer_nist_speaker(utterance_id: str) -> str:
    """Return the part before the first hyphen or underscore, as `sclite -i spu_id` does, or ''."""
    match = re.match(r"([^-]+)-|([^_]+)_", utterance_id)
    return match[1] or match[2] if match else ""


def _convert_label_entries(
    path: Path, format_name: str, entries: label_files.LabelEntries
) -> Transcription:
    by_id = index_by_id(
        path, ((None, normalise_unicode(name).removeprefix("*/"), each) for name, each in entries)
    )

    def select_level(attribute: str) -> dict[str, list[str]]:
        return {
            id_: [
                normalise_unicode(name)
                for label in labels
                if (name := getattr(label, attribute)) and name != _HTK_NULL_LABEL
            ]
            for id_, labels in by_id.items()
        }

    return Transcription(path, format_name, select_level("name"), select_level("word"))


def _parse_nist_file(text: str, path: Path, format_name: str) -> Transcription:
    if format_name == "trn":
        labels = index_by_id(path, nist_files.parse_trn(text, path))
        speakers = {id_: infer_nist_speaker(id_).lower() for id_ in labels if "/" not in id_}
        return Transcription(path, format_name, labels, speakers=speakers)
    if format_name == "stm":
        segments = nist_files.parse_stm(text, path)
        entries = ((None, each.id, each.words) for each in segments if not each.is_ignored)
        return Transcription(path, format_name, index_by_id(path, entries), segments=segments)
    timed_words = nist_files.parse_ctm(text, path)
    has_one_channel = len({name for name, _ in timed_words}) == len(timed_words)
    labels = {
        channel[0] if has_one_channel else "-".join(channel): [each.word for each in words]
        for channel, words in timed_words.items()
    }
    return Transcription(path, format_name, labels, timed_words=timed_words)
