"""The Python entry points of the forward-backward kernel."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from vsr_htk.engine.builtin.model_arrays import MIN_LOG_PROBABILITY
from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.engine.builtin.training.accumulators import Accumulators
from vsr_htk.engine.builtin.training.forward_backward import (
    MAX_BLOCK_CELL_COUNT,
    accumulate_statistics,
)
from vsr_htk.utils.errors import VsrError

type Transcript = tuple[str, Sequence[str] | None]
"""An utterance's name, for error messages, and its logical model names."""


def accumulate_utterances(
    accumulators: Accumulators,
    vectors: np.ndarray,
    frame_starts: np.ndarray,
    transcripts: Sequence[Transcript],
    state_occupancies: np.ndarray | None = None,
) -> list[float | None]:
    """Return each utterance's log likelihood, or None if it has no path.

    The arrays are as for `accumulate_statistics`.
    """
    models = accumulators.models
    log_likelihoods = accumulate_statistics(
        vectors,
        frame_starts,
        *_look_up_models(transcripts, models),
        models.topology,
        models.gaussians,
        models.components,
        accumulators.statistics,
        MAX_BLOCK_CELL_COUNT,
        models.stream_count,
        np.zeros((0, 0), np.float32) if state_occupancies is None else state_occupancies,
    )
    return [each if each > MIN_LOG_PROBABILITY else None for each in log_likelihoods.tolist()]


def align_states(
    models: PackedModels, vectors: np.ndarray, transcript: Transcript
) -> tuple[float, np.ndarray] | None:
    """Return the log likelihood, and occupancies of shape (frame_count, state_count).

    Return None if `vectors` (frame_count, dimension) has no path through the models.
    """
    vectors = np.require(vectors, np.float32, ["C", "W"])
    if vectors.shape[1:] != (dimension := models.source.dimension,):
        raise VsrError(
            f"the models need {dimension} values per frame, but got shape {vectors.shape}"
        )
    if not np.isfinite(vectors).all():
        raise VsrError(f"{transcript[0]} has feature values that are not finite")
    occupancies = np.zeros((len(vectors), len(models.states)), np.float32)
    (log_likelihood,) = accumulate_utterances(
        Accumulators(models), vectors, np.array([0, len(vectors)]), [transcript], occupancies
    )
    return None if log_likelihood is None else (log_likelihood, occupancies)


def _look_up_models(
    transcripts: Sequence[Transcript], models: PackedModels
) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenated model indices of all utterances, and each utterance's offset."""
    indices: list[int] = []
    offsets, get_index = [0], cache(models.indices.__getitem__)
    for name, labels in transcripts:
        if not labels:
            raise VsrError(f"{name} has no labels")
        try:
            indices += map(get_index, labels)
        except KeyError as error:
            raise VsrError(
                f"{name} has the label {error}, which is not in the model list"
            ) from None
        offsets.append(len(indices))
    sequence, starts = np.array(indices), np.array(offsets)
    matrix_indices = models.topology.matrix_indices[sequence]
    is_tee = models.topology.min_frame_counts[matrix_indices] == 0
    misplaced = np.logical_or.reduceat(is_tee & np.roll(is_tee, -1), starts[:-1])
    misplaced |= is_tee[starts[:-1]] | is_tee[starts[1:] - 1]
    if misplaced.any():
        name = transcripts[int(misplaced.argmax())][0]
        raise VsrError(f"{name} has a tee model first, last or twice in a row")
    return sequence, starts
