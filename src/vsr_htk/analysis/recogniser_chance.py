"""The one-sided test of whether a recogniser's correctness exceeds its chance level.

The null hypothesis is that, given its length, a hypothesis is independent of its reference. The
lengths are held fixed because a decoder obtains them from the clip's duration alone. The statistic
is correctness: insertions cannot inflate it, since the chance level uses hypotheses of the same
lengths, and it is defined for a matrix that has no insertion counts.
"""

import math
from dataclasses import dataclass
from itertools import groupby, permutations
from typing import Literal

import numpy as np

from vsr_htk.analysis.confusion import Array, Confusion
from vsr_htk.analysis.matrix_chance import (
    VIDTIMIT_PHONEMES_PER_UTTERANCE,
    simulate_chance_alignments,
)
from vsr_htk.htk.scoring import Score, score

_MAX_BLOCK_SIZE = 8
# Blocks shrink, down to pairs, so that about this many labels are aligned again.
_MISMATCHED_LABEL_COUNT = 40_000

Method = Literal["permutation", "simulation"]


@dataclass(frozen=True)
class RecogniserTest:
    """Correctness and its chance level, as percentages, and the one-sided p-value.

    `standard_error` is that of their difference under the null hypothesis, in percentage points.
    """

    method: Method
    correct: float
    chance_correct: float
    standard_error: float
    p: float


def compare_with_chance(
    confusion: Confusion, utterances: Score | None = None, seed: int = 0
) -> RecogniserTest:
    """Test by permutation if `utterances` fills a block, and otherwise by simulation.

    `confusion` must have at least one reference label.
    """
    counts = confusion.counts
    method: Method
    if utterances is not None and len(utterances.alignments) >= _MAX_BLOCK_SIZE:
        method, (chance_hits, variance) = "permutation", _permute_hypotheses(utterances, seed)
    else:
        method, (chance_hits, variance) = "simulation", _simulate_hypotheses(confusion, seed)
    # The normal approximation, with a continuity correction of half a hit.
    z = (counts.H - chance_hits - 0.5) / math.sqrt(variance) if variance else -math.inf
    correct, chance_correct, standard_error = (
        100 * hits / counts.N for hits in (counts.H, chance_hits, math.sqrt(variance))
    )
    p = math.erfc(z / math.sqrt(2)) / 2
    return RecogniserTest(method, correct, chance_correct, standard_error, p)


def _permute_hypotheses(utterances: Score, seed: int) -> tuple[float, float]:
    """Return the chance hit count, and the null variance of the observed count minus it.

    Hypotheses are exchanged within blocks of similar hypothesis length. The variance over all
    permutations of a block is exact (Hoeffding 1951).
    """
    references, hypotheses = (list(side.values()) for side in utterances.extract_transcripts())
    # Ties are broken at random, because neighbouring utterances often have the same text.
    shuffled = np.random.default_rng(seed).permutation(len(references)).tolist()
    order = sorted(shuffled, key=lambda index: len(hypotheses[index]))
    block_size = min(2 + _MISMATCHED_LABEL_COUNT // utterances.counts.N, _MAX_BLOCK_SIZE)
    blocks = np.array_split(order, len(order) // block_size)
    pairs = [pair for block in blocks for pair in permutations(block.tolist(), 2)]
    mismatched = score(
        {str(index): references[row] for index, (row, _) in enumerate(pairs)},
        {str(index): hypotheses[column] for index, (_, column) in enumerate(pairs)},
    )
    own_hits, mismatched_hits = _count_hits(utterances), _count_hits(mismatched)
    chance_hits, variance, start = 0.0, 0.0, 0
    for size, same_size_blocks in groupby(blocks, len):
        indices = np.array(list(same_size_blocks))
        off_diagonal = mismatched_hits[start : start + indices.size * (size - 1)]
        start += len(off_diagonal)
        # The axes are block, reference and hypothesis.
        hits = own_hits[indices][:, :, None] * np.eye(size)
        hits[:, ~np.eye(size, dtype=bool)] = off_diagonal.reshape(len(indices), -1)
        hits -= hits.mean(axis=1, keepdims=True)
        hits -= hits.mean(axis=2, keepdims=True)
        chance_hits += float(off_diagonal.sum()) / (size - 1)
        variance += float((hits**2).sum()) * size**2 / (size - 1) ** 3
    return chance_hits, variance


def _simulate_hypotheses(confusion: Confusion, seed: int) -> tuple[float, float]:
    """Return the chance hit count, and the null variance of the observed count minus it.

    The number of utterances is unknown. A matrix with no deletions or insertions is taken to hold
    isolated labels, and any other to hold sentences of VidTIMIT's mean length.
    """
    counts = confusion.counts
    length = VIDTIMIT_PHONEMES_PER_UTTERANCE if counts.D or counts.I else 1
    utterance_count = math.ceil(counts.N / length)
    hits = _count_hits(simulate_chance_alignments(confusion, utterance_count, seed=seed))
    variance = hits.var() * utterance_count * (1 + utterance_count / len(hits))
    return float(hits.mean() * utterance_count), float(variance)


def _count_hits(scored: Score) -> Array:
    """Return the number of hits of each utterance, of shape (utterance_count,)."""
    return np.array([sum(a == b for a, b in pairs) for pairs in scored.alignments.values()], float)
