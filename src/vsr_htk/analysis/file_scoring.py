"""Score a user's hypotheses as HResults does or, if a file is in a NIST format, as sclite does."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vsr_htk.analysis.label_matching import count_labels, match_labels, shares_almost_no_label
from vsr_htk.analysis.nist_files import has_alternatives, resolve_alternatives
from vsr_htk.analysis.transcriptions import Transcription, normalise_unicode, read_transcription
from vsr_htk.analysis.utterance_matching import is_pattern, match_ids, split_into_segments
from vsr_htk.htk.scoring import HRESULTS_COSTS, SCLITE_COSTS, Score, Transcripts, score
from vsr_htk.utils.errors import InputError, VsrError
from vsr_htk.utils.messages import format_truncated_list


class ScoredFiles(NamedTuple):
    score: Score
    speakers: dict[str, str]
    """By utterance id, where known."""
    scorer: str
    """The program whose alignment was used."""
    notes: list[str]


def score_transcriptions(
    reference_path: Path, hypothesis_path: Path, ignore: Collection[str] = ()
) -> ScoredFiles:
    """Score every reference. One without a hypothesis counts as deletions."""
    reference = read_transcription(reference_path, ".lab")
    hypothesis = read_transcription(hypothesis_path, ".rec")
    if not hypothesis.labels:
        raise InputError(hypothesis_path, "holds no hypothesis")
    if reference.segments and hypothesis.timed_words:
        hypothesis = split_into_segments(hypothesis, reference)
    reference, hypothesis, notes = _select_levels(reference, hypothesis)
    references, hypotheses = _pair_transcripts(reference, hypothesis)
    is_nist = reference.is_nist or hypothesis.is_nist
    scorer = "sclite" if is_nist else "HResults"
    if missing_ids := [id_ for id_ in references if id_ not in hypotheses]:
        notes.append(
            f"{len(missing_ids)} of {len(references)} references have no hypothesis, and count as "
            f"deletions: {format_truncated_list(missing_ids)}."
        )
    match = match_labels(count_labels(references), count_labels(hypotheses), is_nist)
    ignored = {match.convert(normalise_unicode(label)) for label in ignore}

    def convert_labels(transcripts: Transcripts) -> dict[str, list[str]]:
        return {
            id_: [label for label in map(match.convert, labels) if label not in ignored]
            for id_, labels in transcripts.items()
        }

    references, hypotheses = convert_labels(references), convert_labels(hypotheses)
    if is_nist:
        if any(map(has_alternatives, hypotheses.values())):
            raise InputError(hypothesis_path, "has { a / b } alternatives; only a reference may")
        references = {
            id_: resolve_alternatives(labels, hypotheses.get(id_, []))
            for id_, labels in references.items()
        }
    try:
        scored = score(references, hypotheses, costs=SCLITE_COSTS if is_nist else HRESULTS_COSTS)
    except VsrError as error:
        raise InputError(hypothesis_path, str(error)) from error
    speakers = {id_: reference.speakers.get(id_) or id_.rpartition("/")[0] for id_ in references}
    return ScoredFiles(scored, speakers, scorer, [*notes, *match.notes])


def _select_levels(
    reference: Transcription, hypothesis: Transcription
) -> tuple[Transcription, Transcription, list[str]]:
    """Use the first level, as HResults does, unless only a second level matches the other file."""

    def is_unrelated(references: Transcripts, hypotheses: Transcripts) -> bool:
        counts = count_labels(references), count_labels(hypotheses)
        return not all(counts) or shares_almost_no_label(*counts)

    if is_unrelated(reference.labels, hypothesis.labels):
        note = "The second label level of {} is scored, because the first is in other units."
        if not is_unrelated(reference.labels, hypothesis.upper_level):
            upper = replace(hypothesis, labels=hypothesis.upper_level)
            return reference, upper, [note.format(hypothesis.path.name)]
        if not is_unrelated(reference.upper_level, hypothesis.labels):
            upper = replace(reference, labels=reference.upper_level)
            return upper, hypothesis, [note.format(reference.path.name)]
    return reference, hypothesis, []


def _pair_transcripts(
    reference: Transcription, hypothesis: Transcription
) -> tuple[Transcripts, Transcripts]:
    """Key both sides by the reference's id or, where that is a pattern, by the hypothesis's."""
    references = {
        id_: labels for id_, labels in reference.labels.items() if not is_pattern(reference, id_)
    }
    hypotheses = {}
    for hypothesis_id, reference_id in match_ids(reference, hypothesis).items():
        id_ = hypothesis_id if is_pattern(reference, reference_id) else reference_id
        references[id_] = reference.labels[reference_id]
        hypotheses[id_] = hypothesis.labels[hypothesis_id]
    return references, hypotheses
