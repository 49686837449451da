"""Agglomerative clustering of labels by their response distributions, giving maps of all sizes."""

from dataclasses import dataclass

import numpy as np

from vsr_htk.analysis.confusion import Array, Confusion, build_same_class_mask
from vsr_htk.lang.viseme_map import Classes

_BATCH_SIZE = 100


@dataclass(frozen=True)
class Merge:
    """The union of the clusters that contain the label indices `kept` and `joined`.

    `overlap` is the mean percentage of responses that their members have in common.
    """

    kept: int
    joined: int
    overlap: float


@dataclass(frozen=True)
class Clustering:
    """The merges in order, and the intra-class substitutions above expectation after each.

    `excess` has shape (merge_count,) and `excess_by_chance` (draw_count, merge_count).
    """

    merges: tuple[Merge, ...]
    excess: Array
    excess_by_chance: Array

    def assign_classes(self, class_count: int) -> Array:
        """Return the class index of each label when `class_count` clusters remain."""
        group = np.arange(len(self.merges) + 1)
        for merge in self.merges[: len(group) - class_count]:
            group[group == merge.joined] = merge.kept
        return np.unique(group, return_inverse=True)[1]

    def get_leaf_order(self) -> list[int]:
        """Return the label indices in an order that keeps every cluster contiguous."""
        groups = {index: [index] for index in range(len(self.merges) + 1)}
        for merge in self.merges:
            groups[merge.kept] += groups.pop(merge.joined)
        return groups[0]


def cluster_labels(confusion: Confusion, shuffled: Array) -> Clustering:
    """Cluster `confusion` by average linkage, and each `shuffled` matrix as the null sample."""
    expected = shuffled.mean(axis=0)
    kept, joined, overlap, excess = _merge_clusters(confusion.matrix[None], expected)
    hits = np.diag(confusion.hits)
    null_excess = [
        _merge_clusters(shuffled[start : start + _BATCH_SIZE] + hits, expected)[3]
        for start in range(0, len(shuffled), _BATCH_SIZE)
    ]
    merges = map(
        Merge, kept[0].tolist(), joined[0].tolist(), (100 * overlap[0]).tolist(), strict=True
    )
    return Clustering(tuple(merges), excess[0], np.concatenate(null_excess))


def _compute_overlaps(matrices: Array) -> Array:
    """Return the histogram intersection, from 0 to 1, of each pair of normalised rows.

    The input and the result have shape (matrix_count, label_count, label_count).
    """
    # The matrix index is moved to the last axis, which lengthens numpy's inner loops.
    totals = np.maximum(matrices.sum(axis=2, keepdims=True), 1)
    fractions = np.ascontiguousarray((matrices / totals).transpose(1, 2, 0), np.float32)
    overlaps = np.zeros(matrices.shape, np.float32)
    for label in range(1, len(fractions)):
        overlaps[:, label, :label] = np.minimum(fractions[label], fractions[:label]).sum(axis=1).T
    return overlaps + overlaps.transpose(0, 2, 1)


def _merge_clusters(matrices: Array, expected: Array) -> list[Array]:
    """Return the kept cluster, joined cluster, overlap and excess of each merge.

    Each array has shape (matrix_count, label_count - 1).
    """
    matrix_count, label_count, _ = matrices.shape
    batch = np.arange(matrix_count)
    overlap = _compute_overlaps(matrices)
    overlap[:, np.arange(label_count), np.arange(label_count)] = -np.inf
    excess = matrices - expected
    excess += excess.transpose(0, 2, 1).copy()
    cluster_sizes, intra_excess, steps = (
        np.ones((matrix_count, label_count, 1), np.float32),
        np.zeros(matrix_count),
        [],
    )
    for _ in range(label_count - 1):
        a, b = np.divmod(overlap.reshape(matrix_count, -1).argmax(axis=1), label_count)
        intra_excess = intra_excess + excess[batch, a, b]
        steps.append((a, b, overlap[batch, a, b], intra_excess))
        summed = (
            overlap[batch, a] * cluster_sizes[batch, a]
            + overlap[batch, b] * cluster_sizes[batch, b]
        )
        cluster_sizes[batch, a] += cluster_sizes[batch, b]
        overlap[batch, a] = overlap[batch, :, a] = summed / cluster_sizes[batch, a]
        overlap[batch, b] = overlap[batch, :, b] = -np.inf
        excess[batch, a] = excess[batch, :, a] = excess[batch, a] + excess[batch, b]
    return [np.stack(part, axis=1) for part in zip(*steps, strict=True)]


def build_classes(labels: tuple[str, ...], assignment: Array, order: list[int]) -> Classes:
    """Convert `assignment` to classes numbered from 1, with their labels in `order`."""
    groups: dict[int, list[str]] = {}
    for index in order:
        groups.setdefault(assignment[index], []).append(labels[index])
    return {str(number): tuple(members) for number, members in enumerate(groups.values(), start=1)}


def compute_adjusted_rand_index(first: Array, second: Array) -> float:
    """Return the adjusted Rand index of two assignments: 1 if identical, near 0 by chance."""
    first_pairs, second_pairs = build_same_class_mask(first), build_same_class_mask(second)
    if np.array_equal(first_pairs, second_pairs):
        return 1.0
    expected = first_pairs.sum() * second_pairs.sum() / (first_pairs.size - len(first_pairs))
    return float(
        ((first_pairs & second_pairs).sum() - expected)
        / ((first_pairs.sum() + second_pairs.sum()) / 2 - expected)
    )
