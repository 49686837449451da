"""The block structure of a speaker's transform, within what its data and HTK allow."""

from collections.abc import Iterable
from itertools import count

import numpy as np

from vsr_htk.htk.model_types import list_slices
from vsr_htk.htk.transforms import split_into_blocks
from vsr_htk.plan.decode_settings import FRAMES_PER_BLOCK_COLUMN, AdaptationSettings

_MAX_SIZES_LENGTH = 240  # HTK reads at most 255 characters of BLOCKSIZE, "IntVec N" included.
_MIN_EIGENVALUE = 1e-6


def list_block_sizes(dimension: int, max_block_size: int) -> tuple[int, ...]:
    """As `split_into_blocks`, with larger blocks if HTK could not read so many sizes."""
    candidates = (split_into_blocks(dimension, size) for size in count(max_block_size))
    return next(each for each in candidates if len(" ".join(map(str, each))) <= _MAX_SIZES_LENGTH)


def choose_block_sizes(
    utterances: Iterable[np.ndarray], dimension: int, settings: AdaptationSettings
) -> tuple[int, ...] | None:
    """Return None if the `utterances`, each (frame_count, dimension), cannot give a transform.

    HERest exits with 0 and a singular or NaN transform if the frames do not span a block's space.
    """
    frame_count, origin = 0, None
    sums, products = np.zeros(dimension), np.zeros((dimension, dimension))
    for vectors in utterances:
        origin = vectors[0].astype(float) if origin is None else origin
        deviations = vectors - origin  # Exactly zero in a constant column.
        frame_count += len(vectors)
        sums += deviations.sum(axis=0)
        products += deviations.T @ deviations
    if frame_count <= settings.min_frames or not products.diagonal().all():
        return None
    scatter = products - np.outer(sums, sums) / frame_count
    correlations = scatter / np.sqrt(np.outer(scatter.diagonal(), scatter.diagonal()))
    largest = list_block_sizes(dimension, settings.block_size)
    has_enough_frames = frame_count >= FRAMES_PER_BLOCK_COLUMN * max(largest)
    for sizes in [largest] * has_enough_frames + [list_block_sizes(dimension, 1)]:
        blocks = (correlations[block, block] for block in list_slices(sizes))
        if all(np.linalg.eigvalsh(block)[0] > _MIN_EIGENVALUE for block in blocks):
            return sizes
    return None
