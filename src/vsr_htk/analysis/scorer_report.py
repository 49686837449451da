"""What the printed report of a scoring program gives an analysis."""

from dataclasses import dataclass, field

from vsr_htk.analysis.bootstrap import Scores
from vsr_htk.analysis.confusion import Confusion
from vsr_htk.htk.scoring import Counts, Score


@dataclass(frozen=True)
class ScorerReport:
    """Either the alignment of each utterance, or the totals and possibly a confusion matrix."""

    file_type: str
    alignments: Score | None = None
    speakers: dict[str, str] = field(default_factory=dict)
    """The speaker of each utterance in `alignments`."""
    totals: Scores | None = None
    speaker_totals: dict[str, Scores] = field(default_factory=dict)
    matrix: Confusion | None = None
    notes: tuple[str, ...] = ()


def build_totals(counts: Counts, sentence_count: int, correct_sentence_count: int) -> Scores:
    return Scores(
        counts,
        counts.correct,
        counts.accuracy,
        utterances=sentence_count or None,
        sentence_accuracy=100 * correct_sentence_count / sentence_count if sentence_count else None,
    )
