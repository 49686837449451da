"""Speaker adaptation of feature arrays in memory, which have shape (frame_count, dimension)."""

from collections.abc import Sequence

import numpy as np

from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.engine.builtin.training.cmllr import CmllrStatistics
from vsr_htk.engine.builtin.training.expectation import align_states
from vsr_htk.htk.transforms import FeatureTransform, split_into_blocks


def compute_state_occupancies(
    models: PackedModels, vectors: np.ndarray, model_names: Sequence[str]
) -> np.ndarray | None:
    """Return posteriors of shape (frame_count, len(models.states)), or None if there is no path.

    `model_names` are logical or physical, from the first `sil` to the last.
    """
    alignment = align_states(models, vectors, ("the utterance", model_names))
    return alignment[1] if alignment else None


def estimate_feature_transform(
    models: PackedModels,
    utterances: Sequence[tuple[np.ndarray, Sequence[str]]],
    *,
    max_block_size: int | None = None,
    pass_count: int = 2,
) -> FeatureTransform:
    """Return the CMLLR transform of `utterances`: each one's vectors, and its model names.

    Each pass aligns with the transform of the previous one. `max_block_size` of 1 gives a diagonal
    matrix, and None a full one; a block never spans two streams. Utterances with no path are
    ignored; if all are, the result is the identity.
    """
    block_sizes = [
        size
        for width in models.source.stream_widths
        for size in split_into_blocks(width, max_block_size or width)
    ]
    transform = FeatureTransform.create_identity(models.source.dimension)
    for _ in range(pass_count):
        statistics = CmllrStatistics(models, block_sizes)
        for index, (vectors, model_names) in enumerate(utterances):
            statistics.add_utterance(vectors, (f"utterance {index}", model_names), transform)
        if statistics.occupancy:
            transform = statistics.estimate_transform()
    return transform
