"""A user's own corpus: a table with a row for each clip, or for each annotated recording."""

import os
import unicodedata
from pathlib import Path

from vsr_htk.corpus.directories import make_id
from vsr_htk.corpus.reader import CorpusReader
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.corpus.spans import find_span_columns, parse_span
from vsr_htk.corpus.utterance import Corpus, Utterance
from vsr_htk.lang.text import normalise_text
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.tables import Record, read_table

MANIFEST_COLUMNS = ("id", "speaker", "video", "text")
_ANNOTATION_SUFFIXES = (".srt", ".vtt", ".textgrid", ".eaf")
_GENDER_CODES = {"female": "f", "woman": "f", "male": "m", "man": "m"}


def _add_utterances(corpus: Corpus, path: Path, settings: CorpusSettings) -> None:
    """Add the manifest's rows. Paths are relative to it."""
    if path.is_dir() or path.suffix.lower() in _ANNOTATION_SUFFIXES:
        raise InputError(
            path,
            f"is {'a directory' if path.is_dir() else 'an annotation file'}; a manifest is a CSV "
            f"file with {', '.join(MANIFEST_COLUMNS)}, or with `annotation` in place of text",
        )
    first_line_by_id: dict[str, int] = {}
    speaker_spellings: dict[str, str] = {}
    is_required = {"video": corpus.needs_video, "text": corpus.needs_text}
    required = [column for column in MANIFEST_COLUMNS if is_required.get(column, True)]
    records = read_table(path, required, substitutes={"text": "annotation"})
    try:
        span_columns = find_span_columns(records[0].values if records else ())
    except ValueError as error:
        raise InputError(path, str(error)) from error
    for line, row in records:
        if (row["id"].lower(), row["speaker"].lower()) == ("id", "speaker"):
            continue  # Concatenated manifests repeat their header.
        id_ = make_id(unicodedata.normalize("NFC", row["id"]))
        first_line = first_line_by_id.setdefault(id_, line)
        if id_ in corpus.speaker_by_id and first_line == line:
            corpus.errors.append(str(InputError(path, f"a cue already has the id {id_}", line)))
            continue
        if row_error := _find_row_error(id_, row["speaker"], first_line, line):
            corpus.errors.append(str(InputError(path, row_error, line)))
            continue
        # Anna and anna are one speaker, who must not appear on both sides of a split.
        speaker = unicodedata.normalize("NFKC", " ".join(row["speaker"].split()))
        speaker = speaker_spellings.setdefault(speaker.lower(), speaker)
        video = _resolve_path(row.get("video", ""), path.parent)
        audio = video if os.path.isfile(video) else None  # noqa: PTH113
        if row.get("audio"):
            audio = _resolve_path(row["audio"], path.parent)
        text = row.get("text", "")
        try:
            span = parse_span(*(row.get(column, "") for column in span_columns))
            utterance = Utterance(id_, speaker, video, audio, normalise_text(text), span, text)
            _add_row(corpus, path, Record(line, row), utterance)
        except (ValueError, InputError) as error:
            corpus.errors.append(str(InputError(path, str(error), line)))
        if gender := row.get("gender", "").lower():
            corpus.genders[speaker] = _GENDER_CODES.get(gender, gender)


def _add_row(corpus: Corpus, path: Path, record: Record, utterance: Utterance) -> None:
    """Add `utterance` or, if its row names an annotation file, that file's utterances."""
    line, row = record
    if corpus.needs_video and not row["video"]:
        corpus.add_utterance(utterance, f"the video column is empty on line {line} of {path}")
    elif not row.get("annotation"):
        corpus.add_utterance(utterance)
    elif utterance.text or utterance.span:
        raise ValueError("a row with an annotation file must have no text, start or end")
    else:
        from vsr_htk.corpus.annotations.read import add_annotated_utterances

        annotation = _resolve_path(row["annotation"], path.parent)
        add_annotated_utterances(corpus, utterance, annotation, row.get("tier", ""))


def _find_row_error(id_: str, speaker: str, first_line: int, line: int) -> str | None:
    if not id_:
        return "the id is empty"
    if first_line != line:
        return f"the id {id_} is already on line {first_line}; use unique ids, such as SPEAKER/NAME"
    return None if speaker else f"{id_} has no speaker"


def _resolve_path(cell: str, directory: Path) -> Path:
    """Return the file that `cell` names, allowing Windows separators and NFC or NFD accents."""
    posix = cell.replace("\\", "/")
    spellings = (cell, posix, *(unicodedata.normalize(form, posix) for form in ("NFC", "NFD")))
    paths = (directory / spelling for spelling in spellings)
    return next((path for path in paths if os.path.exists(path)), directory / cell)  # noqa: PTH110


READER = CorpusReader(
    add_utterances=_add_utterances,
    layout=f"a CSV file with a row for each clip below the header {','.join(MANIFEST_COLUMNS)}",
    root_type="file",
    allows_missing_video=True,
)
