"""Read sclite's reports: the alignments of sgml, pralign and prf, or else the counts."""

import re
from collections.abc import Iterator
from pathlib import Path

from vsr_htk.analysis.bootstrap import Scores
from vsr_htk.analysis.scorer_report import ScorerReport, build_totals
from vsr_htk.analysis.transcript_files import index_by_id
from vsr_htk.htk.scoring import Counts, Pair, Score
from vsr_htk.utils.errors import InputError

_MARKER = re.compile(
    r"^<SYSTEM title=|DUMP OF SYSTEM ALIGNMENT|^Scores: \(#C #S #D #I\)|SYSTEM SUMMARY"
    r"|DETAILED OVERALL REPORT|SENTENCE LEVEL REPORT|SCORING FOR SPEAKER|\| *Sum(/Avg)? *\|"
    r"|Word Error Rates for Test Subsets",
    re.MULTILINE,
)
_ADVICE = "give the report of `sclite -o sgml`, or the reference and hypothesis files"
_SGML_ELEMENT = re.compile(r'<SPEAKER id="(.*)">|<PATH id="\(?(.*?)\)?" word_cnt="(\d+)".*\n(.*)')
_SGML_WORD = re.compile(r'(?:^|:)([CSDI]),(?:"(\S*?)")?,(?:"(\S*?)")?(?=,|:[CSDI],|$)')
_DUMP_LINE = re.compile(r"Speaker sentences +\d+: +(\S+)|id: \((.*)\)|Scores: \(#C #S #D #I\)(.*)")
_ALIGNMENT_LINE = re.compile(r"(?:>> )?(REF: |HYP: |Eval:) ?(.*)")
_NUMBER = r" +(\d+(?:\.\d+)?)"
_SUMMARY_ROW = re.compile(
    rf"^ *\| *(\S+?) *\| *(\d+) +(\d+) *\| *(\d+(?:\.\d+)?){_NUMBER * 5}", re.M
)
_DETAIL_NAMES = ("Correct", "Substitution", "Deletions", "Insertions")

_Utterance = tuple[str, str, list[Pair]]
"""A speaker, an utterance id and its alignment."""


def parse_sclite_report(text: str, path: Path) -> ScorerReport | None:
    """Return None if `text` is not sclite's output. Of several reports, the fullest is used."""
    if not _MARKER.search(text):
        return None
    systems = re.findall(
        r'^(?:<SYSTEM title="(.*?)"|System name: +(.*)|DETAILED.*: (.*))', text, re.M
    )
    if len({"".join(names).strip() for names in systems}) > 1:
        raise InputError(path, "has sclite's reports on several systems; expected one")
    if utterances := list(_parse_sgml(text, path)) or list(_parse_alignment_dump(text, path)):
        entries = ((None, id_, pairs) for _, id_, pairs in utterances)
        alignments = index_by_id(path, entries, "; expected one report on one system")
        speakers = {id_: speaker for speaker, id_, _ in utterances}
        return ScorerReport("sclite output", Score(alignments), speakers)
    rows = _parse_summary_table(text, path)
    totals = rows.pop("Sum", None) or _parse_detail_report(text) or rows.pop("Sum/Avg", None)
    if totals is None:
        raise InputError(path, f"this sclite report does not determine the counts; {_ADVICE}")
    rows.pop("Sum/Avg", None)
    note = f"The report has no alignments, so its confusions are not studied: {_ADVICE}."
    return ScorerReport("sclite output", totals=totals, speaker_totals=rows, notes=(note,))


def _build_pair(operation: str, reference: str, hypothesis: str) -> Pair:
    """With -D or -F, the two words of a hit can differ, and one can be empty."""
    if operation == "C":
        return reference or hypothesis, reference or hypothesis
    return (None if operation == "I" else reference, None if operation == "D" else hypothesis)


def _parse_sgml(text: str, path: Path) -> Iterator[_Utterance]:
    if text.count("<SYSTEM ") > text.count("</SYSTEM>"):
        raise InputError(path, "is truncated: it lacks </SYSTEM>")
    speaker = ""
    for speaker_id, id_, word_count, words in _SGML_ELEMENT.findall(text):
        speaker = speaker_id or speaker
        pairs = [_build_pair(*fields) for fields in _SGML_WORD.findall(words.strip())]
        if id_ and len(pairs) != int(word_count):
            raise InputError(path, f"{id_} has {len(pairs)} aligned words; expected {word_count}")
        if id_:
            yield speaker, id_, pairs


def _parse_alignment_dump(text: str, path: Path) -> Iterator[_Utterance]:
    """Parse pralign or prf, and verify each alignment against its `Scores` line."""
    # A file with both reports has each utterance twice.
    dump = "".join(text.split("DUMP OF SYSTEM ALIGNMENT")[1:2])
    speaker = id_ = ""
    utterances: list[tuple[str, str, list[int], list[Pair]]] = []
    lines: list[str] = []
    for line in dump.split("\n"):
        if match := _DUMP_LINE.match(line):
            speaker, id_ = match[1] or speaker, match[2] or id_
            if match[3]:
                utterances.append((speaker, id_, list(map(int, re.findall(r"\d+", match[3]))), []))
        elif utterances and (match := _ALIGNMENT_LINE.match(line)):
            lines.append(match[2])
            if match[1] == "Eval:":
                utterances[-1][3].extend(_parse_columns(*["", "", *lines][-3:]))
                lines = []
    expected_count = sum(map(int, re.findall(r"(?:#utts: |utt# 0 of )(\d+)", dump)))
    if len(utterances) != expected_count:
        raise InputError(path, f"has {len(utterances)} of its {expected_count} alignments")
    # Unless it was run with -s, sclite prints hits in lower case and errors in upper case.
    is_folded = all(
        label.encode() == (label.encode().lower() if pair[0] == pair[1] else label.encode().upper())
        for *_, pairs in utterances
        for pair in pairs
        for label in filter(None, pair)
    )
    for speaker, id_, expected, pairs in utterances:
        pairs = [_convert_to_lower_case(pair) for pair in pairs] if is_folded else pairs
        counts = Score({id_: pairs}).counts
        if expected != [counts.H, counts.S, counts.D, counts.I]:
            raise InputError(path, f"the alignment of {id_} differs from its scores; {_ADVICE}")
        yield speaker, id_, pairs


def _parse_columns(reference_line: str, hypothesis_line: str, operations: str) -> Iterator[Pair]:
    """Columns are padded to equal widths in bytes or, with `-e utf-8`, in characters."""
    candidates = []
    for measure in (lambda prefix: len(prefix.encode()), len):
        references, hypotheses = (
            {measure(line[: match.start()]): match[0] for match in re.finditer(r"[^ ]+", line)}
            for line in (reference_line, hypothesis_line)
        )
        offsets = sorted(references.keys() | hypotheses.keys())
        error_count = sum(operations[offset : offset + 1].isalpha() for offset in offsets)
        candidates.append(((len(offsets), -error_count), offsets, references, hypotheses))
    _, offsets, references, hypotheses = min(candidates, key=lambda candidate: candidate[0])
    for offset in offsets:
        operation = operations[offset : offset + 1].strip() or "C"
        yield _build_pair(operation, references.get(offset, ""), hypotheses.get(offset, ""))


def _convert_to_lower_case(pair: Pair) -> Pair:
    """Without `-e utf-8`, sclite folds only ASCII, so é and É can be a substitution."""
    reference, hypothesis = (label and label.lower() for label in pair)
    if reference == hypothesis and pair[0] != pair[1]:
        reference, hypothesis = (label and label.encode().lower().decode() for label in pair)
    return reference, hypothesis


def _parse_summary_table(text: str, path: Path) -> dict[str, Scores]:
    """Return the rows of rsum, or those rows of sum whose percentages determine their counts."""
    matches = _SUMMARY_ROW.findall(text)
    if any([name for name, *_ in matches].count(name) > 1 for name in ("Sum", "Sum/Avg")):
        raise InputError(path, "has sclite's reports on several systems; expected one")
    rows = {}
    for name, sentences, words, *cells in matches:
        sentence_count, word_count = int(sentences), int(words)
        values = [*map(int, cells)] if all(map(str.isdigit, cells)) else None
        # A percentage with one decimal identifies its count only among fewer than 1,000.
        if values is None and 0 < word_count < 1000 and sentence_count < 1000:
            totals = [word_count] * 5 + [sentence_count]
            values = [round(float(c) * total / 100) for c, total in zip(cells, totals, strict=True)]
        if values and sum(values[:3]) == word_count:
            rows[name] = build_totals(
                Counts(*values[:4]), sentence_count, sentence_count - values[5]
            )
    return rows


def _parse_detail_report(text: str) -> Scores | None:
    report = text.partition("DETAILED OVERALL REPORT")[2]
    patterns = [rf"Percent {name} +=.*\( *(\d+)\)" for name in _DETAIL_NAMES]
    patterns += [r" sentences +(\d+)", r" with errors .*\( *(\d+)\)"]
    values = [int(match[1]) for pattern in patterns if (match := re.search(pattern, report))]
    if len(values) < len(patterns):
        return None
    return build_totals(Counts(*values[:4]), values[4], values[4] - values[5])
