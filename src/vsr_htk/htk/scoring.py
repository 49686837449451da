"""Minimum-cost alignment of hypotheses with references, identical to HResults' or sclite's."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vsr_htk.utils.display import Summarised
from vsr_htk.utils.errors import VsrError

Pair = tuple[str | None, str | None]
"""A reference label and a hypothesis label. None marks an insertion or a deletion."""

Transcripts = Mapping[str, Sequence[str]]
_TranscriptPair = tuple[Sequence[str], Sequence[str]]

MAX_CELLS = 1_000_000_000  # Of the backpointer array, at one byte per cell.
_MAX_BATCH_CELLS = 500_000
_DELETE, _INSERT = 1, 2  # 0 is a hit or substitution, which wins every tie.


class AlignmentCosts(NamedTuple):
    substitution: int
    gap: int
    """The cost of a deletion or an insertion."""
    prefers_deletion: bool
    """Whether a deletion wins a tie with an insertion, in the traceback."""


HRESULTS_COSTS = AlignmentCosts(10, 7, prefers_deletion=True)
SCLITE_COSTS = AlignmentCosts(4, 3, prefers_deletion=False)


@dataclass(frozen=True)
class Counts:
    """Hits, substitutions, deletions and insertions, under HTK's names."""

    H: int = 0
    S: int = 0
    D: int = 0
    I: int = 0  # noqa: E741

    @classmethod
    def from_confusions(cls, confusions: Mapping[Pair, int]) -> Counts:
        """Sum the counts of aligned pairs by error type."""
        totals = Counter[str]()
        for (reference, hypothesis), count in confusions.items():
            if reference is None or hypothesis is None:
                totals["I" if reference is None else "D"] += count
            else:
                totals["H" if reference == hypothesis else "S"] += count
        return cls(**totals)

    @property
    def N(self) -> int:
        """The number of reference labels."""
        return self.H + self.S + self.D

    @property
    def correct(self) -> float | None:
        """100 H / N, or None without reference labels."""
        return 100 * self.H / self.N if self.N else None

    @property
    def accuracy(self) -> float | None:
        """100 (H - I) / N, or None without reference labels."""
        return 100 * (self.H - self.I) / self.N if self.N else None

    @property
    def error_count(self) -> int:
        return self.S + self.D + self.I

    @property
    def wer(self) -> float | None:
        """The error rate, 100 (S + D + I) / N, or None without reference labels."""
        return 100 * self.error_count / self.N if self.N else None

    def to_dict(self) -> dict[str, int | float | None]:
        """Return the counts and percentages under their keys in results.json."""
        names = ("N", "H", "S", "D", "I", "correct", "accuracy", "wer")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, repr=False)
class Score(Summarised):
    """The alignment of every utterance, keyed by utterance id."""

    alignments: Mapping[str, list[Pair]]

    @cached_property
    def confusions(self) -> Counter[Pair]:
        """The count of each (reference, hypothesis) pair."""
        return Counter(chain.from_iterable(self.alignments.values()))

    @property
    def counts(self) -> Counts:
        """The totals over all utterances."""
        return Counts.from_confusions(self.confusions)

    def summarise_fields(self) -> dict[str, object]:
        return {"utterances": len(self.alignments), **self.counts.to_dict()}

    def extract_transcripts(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """Return the references and the hypotheses, without the ignored labels."""
        aligned = self.alignments.items()
        return (
            {
                utterance_id: [reference for reference, _ in pairs if reference is not None]
                for utterance_id, pairs in aligned
            },
            {
                utterance_id: [hypothesis for _, hypothesis in pairs if hypothesis is not None]
                for utterance_id, pairs in aligned
            },
        )

    @property
    def correct_sentence_count(self) -> int:
        """The number of utterances without an error."""
        return sum(
            all(reference == hypothesis for reference, hypothesis in pairs)
            for pairs in self.alignments.values()
        )

    @property
    def sentence_accuracy(self) -> float | None:
        """The percentage of utterances without an error, or None without utterances."""
        return 100 * self.correct_sentence_count / len(self.alignments) if self.alignments else None


def score(
    references: Transcripts,
    hypotheses: Transcripts,
    ignore: Collection[str] = (),
    costs: AlignmentCosts = HRESULTS_COSTS,
) -> Score:
    """Align every reference with its hypothesis, after removing the labels in `ignore`.

    A missing or empty hypothesis counts as deletions, whereas HResults omits the utterance.
    """
    for utterance_id in hypotheses:
        if utterance_id not in references:
            raise VsrError(f"the hypothesis {utterance_id!r} has no reference")

    def remove_ignored(labels: Sequence[str]) -> Sequence[str]:
        return [label for label in labels if label not in ignore] if ignore else labels

    transcript_pairs = [
        (remove_ignored(labels), remove_ignored(hypotheses.get(utterance_id, ())))
        for utterance_id, labels in references.items()
    ]
    return Score(dict(zip(references, _align_transcripts(transcript_pairs, costs), strict=True)))


def align_labels(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    """Return the minimum-cost alignment of one utterance."""
    return _align_transcripts([(reference, hypothesis)], HRESULTS_COSTS)[0]


def _align_transcripts(
    transcript_pairs: Sequence[_TranscriptPair], costs: AlignmentCosts
) -> list[list[Pair]]:
    alignments: list[list[Pair]] = [[] for _ in transcript_pairs]
    for batch in _group_batches(transcript_pairs):
        backpointers = _compute_backpointers([transcript_pairs[index] for index in batch], costs)
        for position, index in enumerate(batch):
            alignments[index] = _trace_back(backpointers[:, :, position], *transcript_pairs[index])
    return alignments


def _group_batches(transcript_pairs: Sequence[_TranscriptPair]) -> Iterator[list[int]]:
    """Yield batches of indices of utterances of similar length, to vectorise across them."""
    batch: list[int] = []
    max_column_count = 0
    shapes = [tuple(len(labels) + 1 for labels in pair) for pair in transcript_pairs]
    for index in sorted(range(len(shapes)), key=shapes.__getitem__):
        row_count, column_count = shapes[index]
        if row_count * column_count > MAX_CELLS:
            raise VsrError(
                f"an utterance with {row_count - 1} reference labels and {column_count - 1} "
                "hypothesis labels is too long to align: split it into sentences"
            )
        cell_count = (len(batch) + 1) * row_count * max(max_column_count, column_count)
        if batch and cell_count > _MAX_BATCH_CELLS:
            yield batch
            batch, max_column_count = [], 0
        batch.append(index)
        max_column_count = max(max_column_count, column_count)
    if batch:
        yield batch


def _encode_labels(sequences: Iterable[Sequence[str]], codes: dict[str, int]) -> NDArray[np.int32]:
    """Return label codes of shape (max_length, sequence_count), padded with -1.

    Labels that are not yet in `codes` are added to it.
    """
    encoded = [[codes.setdefault(label, len(codes)) for label in labels] for labels in sequences]
    max_length = max(map(len, encoded))
    return np.array([row + [-1] * (max_length - len(row)) for row in encoded], np.int32).T.copy()


def _compute_backpointers(
    transcript_pairs: Sequence[_TranscriptPair], costs: AlignmentCosts
) -> NDArray[np.uint8]:
    """Return the last edit operation of the minimum-cost path to each cell.

    The shape is (max reference length + 1, max hypothesis length + 1, utterance_count).
    """
    codes: dict[str, int] = {}
    reference_codes = _encode_labels((pair[0] for pair in transcript_pairs), codes)
    hypothesis_codes = _encode_labels((pair[1] for pair in transcript_pairs), codes)
    backpointers = np.empty(
        (len(reference_codes) + 1, len(hypothesis_codes) + 1, len(transcript_pairs)), np.uint8
    )
    backpointers[0], backpointers[1:, 0] = _INSERT, _DELETE
    # Column j stores its cost minus j * costs.gap, so insertions become a cumulative minimum.
    cost = np.zeros(backpointers.shape[1:], np.int32)
    for row, labels in enumerate(reference_codes, start=1):
        diagonal_cost = (
            cost[:-1] + (hypothesis_codes != labels) * np.int32(costs.substitution) - costs.gap
        )
        deletion_cost = cost + costs.gap
        cost = deletion_cost.copy()
        np.minimum(cost[1:], diagonal_cost, out=cost[1:])
        np.minimum.accumulate(cost, out=cost)
        is_insertion = (
            cost[1:] != deletion_cost[1:] if costs.prefers_deletion else cost[1:] == cost[:-1]
        )
        gap_operation = is_insertion.view(np.uint8) + np.uint8(_DELETE)
        backpointers[row, 1:] = gap_operation * (cost[1:] != diagonal_cost)
    return backpointers


def _trace_back(
    backpointers: NDArray[np.uint8], reference: Sequence[str], hypothesis: Sequence[str]
) -> list[Pair]:
    pairs: list[Pair] = []
    row, column = len(reference), len(hypothesis)
    while row or column:
        operation = backpointers.item(row, column)
        row -= operation != _INSERT
        column -= operation != _DELETE
        pairs.append(
            (
                None if operation == _INSERT else reference[row],
                None if operation == _DELETE else hypothesis[column],
            )
        )
    return pairs[::-1]
