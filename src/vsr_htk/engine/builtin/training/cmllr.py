"""Estimation of a global constrained MLLR transform, as in section 9.4.3 of the HTK Book."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.engine.builtin.training.expectation import Transcript, align_states
from vsr_htk.htk.model_types import list_slices
from vsr_htk.htk.transforms import FeatureTransform

ITERATION_COUNT = 10
"""The default of HTK's MAXXFORMITER."""
_FRAMES_PER_BATCH = 256
_MAX_PENDING_COUNT = 32


class CmllrStatistics:
    """For each row of each block, the matrix G and the vector k, over `[1, x]`."""

    def __init__(self, models: PackedModels, block_sizes: Sequence[int]) -> None:
        self._models, self._block_sizes = models, tuple(block_sizes)
        self._blocks = list_slices(block_sizes)
        self._quadratic = [np.zeros((size, size + 1, size + 1)) for size in block_sizes]
        self._linear = [np.zeros((size, size + 1)) for size in block_sizes]
        self._means = models.components.means.astype(float)
        self._precisions = models.components.inverse_variances.astype(float)
        self._scaled_means = self._means * self._precisions
        self._component_occupancies = np.zeros(len(self._means))
        self._pending_points: list[tuple[np.ndarray, ...]] = []

    @property
    def occupancy(self) -> float:
        """The number of frames so far."""
        return float(self._component_occupancies.sum()) / self._models.stream_count

    def add_utterance(
        self, vectors: np.ndarray, transcript: Transcript, transform: FeatureTransform | None
    ) -> float | None:
        """Return the log likelihood, or None if there is no path.

        `transform` is applied for the alignment only, so the estimate replaces it.
        """
        aligned_vectors = transform.transform_vectors(vectors) if transform else vectors
        if not (alignment := align_states(self._models, aligned_vectors, transcript)):
            return None
        log_likelihood, state_occupancies = alignment
        for start in range(0, len(vectors), _FRAMES_PER_BATCH):
            frames = slice(start, start + _FRAMES_PER_BATCH)
            occupancies = self._split_occupancies(
                aligned_vectors[frames], state_occupancies[frames]
            )
            self._component_occupancies += occupancies.sum(axis=0)
            self._add_points(
                vectors[frames], occupancies @ self._precisions, occupancies @ self._scaled_means
            )
        jacobian_term = len(vectors) * transform.compute_log_determinant() if transform else 0
        return log_likelihood + jacobian_term

    def estimate_transform(self, iteration_count: int = ITERATION_COUNT) -> FeatureTransform:
        self._flush_points()
        matrix, bias, _ = FeatureTransform.create_identity(self._models.source.dimension)
        for block, quadratic, linear in zip(
            self._blocks, self._quadratic, self._linear, strict=True
        ):
            rows = _estimate_rows(quadratic, linear, self.occupancy, iteration_count)
            bias[block], matrix[block, block] = rows[:, 0], rows[:, 1:]
        return FeatureTransform(matrix, bias, self._block_sizes)

    def _split_occupancies(self, vectors: np.ndarray, state_occupancies: np.ndarray) -> csr_array:
        """Return the occupancies of the components, of shape (frame_count, component_count)."""
        starts, stream_count = self._models.mixtures.starts, self._models.stream_count
        frames, mixtures = np.nonzero(np.repeat(state_occupancies, stream_count, axis=1))
        counts = np.diff(starts)[mixtures]
        offsets = np.cumsum(counts) - counts
        frames = np.repeat(frames, counts)
        rows = np.arange(len(frames)) + np.repeat(starts[mixtures] - offsets, counts)
        distances = np.square(vectors[frames] - self._means[rows]) * self._precisions[rows]
        scores = self._models.components.peak_log_densities[rows] - distances.sum(axis=1) / 2
        posteriors = np.exp(scores - np.repeat(np.logaddexp.reduceat(scores, offsets), counts))
        posteriors *= state_occupancies[frames, np.repeat(mixtures // stream_count, counts)]
        return csr_array((posteriors, (frames, rows)), (len(vectors), len(self._means)))

    def _add_points(
        self, points: np.ndarray, precisions: np.ndarray, scaled_means: np.ndarray
    ) -> None:
        """Each array has shape (point_count, dimension). The last two include the occupancies."""
        self._pending_points.append((points, precisions, scaled_means))
        if len(self._pending_points) >= _MAX_PENDING_COUNT:
            self._flush_points()

    def _flush_points(self) -> None:
        """Add the pending points at once, since the loop over rows has a high fixed cost."""
        if not self._pending_points:
            return
        points, precisions, scaled_means = map(np.vstack, zip(*self._pending_points, strict=True))
        self._pending_points.clear()
        for block, quadratic, linear in zip(
            self._blocks, self._quadratic, self._linear, strict=True
        ):
            extended = np.column_stack([np.ones(len(points)), points[:, block]])
            linear += scaled_means[:, block].T @ extended
            for row_statistics, weights in zip(quadratic, precisions[:, block].T, strict=True):
                row_statistics += (extended.T * weights) @ extended


def _estimate_rows(
    quadratic: np.ndarray, linear: np.ndarray, occupancy: float, iteration_count: int
) -> np.ndarray:
    """Return `[b, A]` of one block, by maximising over one row at a time from the identity.

    If the frames do not span the block's space, the likelihood is unbounded; it stays the identity.
    """
    size = len(linear)
    rows = np.eye(size, size + 1, 1)
    scales = np.sqrt(np.diagonal(quadratic[0]))
    if (
        not scales.all()
        or np.linalg.matrix_rank(quadratic[0] / np.outer(scales, scales), 1e-10) <= size
    ):
        return rows
    inverses, inverse_matrix = np.linalg.inv(quadratic), np.eye(size)
    for index in [*range(size)] * iteration_count:
        # A column of the inverse is a row's cofactors, up to a scale that `alpha` absorbs.
        column = inverse_matrix[:, index].copy()
        direction = inverses[index][:, 1:] @ column
        a, b = column @ direction[1:], linear[index] @ direction
        # Of the two roots, the one with the sign of `b` gives the greater likelihood.
        alpha = 2 * occupancy / (b + np.copysign(np.sqrt(b * b + 4 * a * occupancy), b))
        row = alpha * direction + inverses[index] @ linear[index]
        change, rows[index] = row[1:] - rows[index, 1:], row
        inverse_matrix -= np.outer(column, change @ inverse_matrix) / (row[1:] @ column)
    return rows
