"""The chance level of a confusion matrix whose utterances are not available."""

import math

import numpy as np

from vsr_htk.analysis.confusion import Array, Confusion
from vsr_htk.htk.scoring import Counts, Score, score
from vsr_htk.utils.errors import VsrError

VIDTIMIT_PHONEMES_PER_UTTERANCE = 13_998 / 430
# Standard deviation over mean of the length of VidTIMIT's sentences, in phonemes.
_LENGTH_VARIATION = 1 / 3
_SIMULATED_LABEL_COUNT = 30_000
_MAX_SIMULATED_UTTERANCES = 5_000


def estimate_matrix_chance(
    confusion: Confusion, utterance_count: int, silence_label: str | None = None, seed: int = 0
) -> Counts:
    """Estimate the counts of scoring each reference against another utterance's hypothesis.

    References and hypotheses are drawn independently, with the label frequencies and mean lengths
    of `confusion`, and aligned as by HResults. Lengths vary as VidTIMIT's do. `silence_label`, if
    given, starts and ends every utterance. The counts are those of the simulation, so only their
    ratios, such as `correct` and `accuracy`, are comparable with `confusion.counts`.

    Labels are drawn one at a time, so the estimate is too low for a corpus whose sentences share
    words, such as GRID. If `confusion.has_insertions` is false, the simulated hypotheses lack the
    inserted labels: `correct` is then too low and `accuracy` too high.
    """
    simulated = simulate_chance_alignments(
        confusion, utterance_count, silence_label, seed, _LENGTH_VARIATION
    )
    return simulated.counts


def simulate_chance_alignments(
    confusion: Confusion,
    utterance_count: int,
    silence_label: str | None = None,
    seed: int = 0,
    length_variation: float = 0.0,
) -> Score:
    """Align independent random references and hypotheses that have the marginals of `confusion`.

    `length_variation` is the coefficient of variation of the utterance lengths.
    """
    if utterance_count < 1:
        raise VsrError(f"utterance_count={utterance_count} must be at least 1")
    if silence_label is not None and silence_label not in confusion.labels:
        raise VsrError(f"silence_label={silence_label!r} is not a label of the confusion matrix")
    rng = np.random.default_rng(seed)
    labels = np.array(confusion.labels, object)
    boundary = [] if silence_label is None else [silence_label]
    mean_length = max(confusion.counts.N / utterance_count, 1)
    sample_size = min(math.ceil(_SIMULATED_LABEL_COUNT / mean_length), _MAX_SIMULATED_UTTERANCES)

    def draw_transcripts(label_counts: Array) -> dict[str, list[str]]:
        inner_counts = np.maximum(label_counts - 2 * utterance_count * (labels == silence_label), 0)
        weights = np.ones(sample_size)
        if length_variation:
            weights = rng.gamma(length_variation**-2, size=sample_size)
        total = inner_counts.sum() * sample_size / utterance_count
        ends = np.rint(total * weights.cumsum() / weights.sum()).astype(int).tolist()
        # Evenly spaced quantiles give the label frequencies without sampling error.
        quantiles = rng.permutation(np.linspace(0, inner_counts.sum(), ends[-1], endpoint=False))
        drawn = labels[np.searchsorted(inner_counts.cumsum(), quantiles, "right")].tolist()
        return {
            str(index): [*boundary, *drawn[start:end], *boundary]
            for index, (start, end) in enumerate(zip([0, *ends], ends, strict=False))
        }

    return score(draw_transcripts(confusion.inputs), draw_transcripts(confusion.outputs))
