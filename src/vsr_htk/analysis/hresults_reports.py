"""Read what HResults prints, with any of its options."""

import codecs
import re
from pathlib import Path

from vsr_htk.analysis.confusion import Confusion, list_labels
from vsr_htk.analysis.scorer_report import ScorerReport, build_totals
from vsr_htk.htk.results_parser import AmbiguousLabelsError, Results, parse_results
from vsr_htk.htk.scoring import Counts
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import decode_text

_MARKER = re.compile(r"HTK Results Analysis|\[H=|Confusion Matrix --")
_SPEAKER_ROW = re.compile(
    r"^ *(\S+): .*\[H= *(\d+), D= *(\d+), S= *(\d+), I= *(\d+), N= *\d+\] +([\d.]+) \[N= *(\d+)\]",
    re.MULTILINE,
)


def read_hresults_report(path: Path, label_list: Path | None) -> ScorerReport | None:
    """Return None if `path` is not HResults' output. `label_list` restores truncated labels."""
    text = _read_byte_characters(path)
    if not _MARKER.search(text):
        return None
    results = parse_results(text, path)
    matrix, notes = None, []
    if not results.candidate_matrices:
        notes.append("The report has no confusions to study: run HResults with -p for them.")
    else:
        try:
            matrix = _build_matrix(results, label_list)
        except AmbiguousLabelsError as error:
            if label_list is None:
                raise
            notes.append(f"Only the totals are used. {error}.")
    speaker_totals = {
        _decode_label(name): build_totals(
            Counts(H=int(hits), S=int(substitutions), D=int(deletions), I=int(insertions)),
            int(sentence_count),
            round(float(percentage) * int(sentence_count) / 100),
        )
        for name, hits, deletions, substitutions, insertions, percentage, sentence_count in (
            _SPEAKER_ROW.findall(text)
        )
    }
    return ScorerReport(
        "HResults output",
        totals=build_totals(results.counts, results.sentence_count, results.correct_sentence_count),
        speaker_totals=speaker_totals,
        matrix=matrix,
        notes=tuple(notes),
    )


def _build_matrix(results: Results, label_list: Path | None) -> Confusion:
    full_labels = None
    if label_list:
        # HResults does not interpret quotes or escapes in its list.
        rows = filter(None, map(str.split, _read_byte_characters(label_list).split("\n")))
        full_labels = [fields[0] for fields in rows]
    pairs = {
        (reference and _decode_label(reference), hypothesis and _decode_label(hypothesis)): count
        for (reference, hypothesis), count in results.confusions(full_labels).items()
    }
    labels = [*(reference for reference, _ in pairs if reference), *list_labels(pairs)]
    return Confusion.from_pairs(pairs, list(dict.fromkeys(labels)))


def _read_byte_characters(path: Path) -> str:
    """Return one character per byte: HResults truncates labels, and prints columns, bytewise."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from error
    if content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = decode_text(content, path).encode()
    return content.decode("ascii", "surrogateescape")


def _decode_label(byte_characters: str) -> str:
    """The bytes of a character that HResults truncated become escapes, such as `\\xca`."""
    return byte_characters.encode("ascii", "surrogateescape").decode(errors="backslashreplace")
