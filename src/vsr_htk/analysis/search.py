"""Search for the map of given class sizes that has the most intra-class substitutions."""

import numpy as np

from vsr_htk.analysis.confusion import Array

_START_COUNT = 8
_STEPS_PER_LABEL = 2
_MAX_TABU_TENURE = 6


def search_assignments(
    substitutions: Array, assignment: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the best permutation of `assignment` found for each matrix, and its intra-class count.

    `substitutions` has shape (matrix_count, label_count, label_count), and the results
    (matrix_count, label_count) and (matrix_count,). A tabu search swaps pairs of labels, starting
    from `assignment` itself and from greedy and random assignments.
    """
    label_count = len(assignment)
    weights = (substitutions + substitutions.transpose(0, 2, 1)).astype(np.float32)
    weights = np.repeat(weights, _START_COUNT, axis=0)
    starts = _assign_greedily(weights, np.bincount(assignment), rng)
    starts[::2] = rng.permuted(starts[::2], axis=1)
    starts[::_START_COUNT] = assignment
    candidates = _run_tabu_search(weights, starts, rng).reshape(-1, _START_COUNT, label_count)
    same_class = candidates[..., :, None] == candidates[..., None, :]
    totals = (same_class * substitutions[:, None]).sum(axis=(2, 3))
    return candidates[np.arange(len(candidates)), totals.argmax(axis=1)], totals.max(axis=1)


def _assign_greedily(weights: Array, class_sizes: Array, rng: np.random.Generator) -> Array:
    """Fill the classes, largest first, with a seed label and the labels most confused with it."""
    search_count, label_count, _ = weights.shape
    batch, assignment = np.arange(search_count), np.full((search_count, label_count), -1)
    for class_index in np.argsort(-class_sizes, kind="stable"):
        unassigned_weights = weights * (assignment < 0)[:, None, :]
        # A seed's score is the weight of its weakest partner in the best class of this size.
        seed_scores = np.sort(unassigned_weights, axis=2)[:, :, 1 - class_sizes[class_index]]
        scores = seed_scores * rng.uniform(0.3, 1, assignment.shape)
        affinity = np.zeros(assignment.shape)
        for _ in range(class_sizes[class_index]):
            chosen = np.where(assignment < 0, scores, -1).argmax(axis=1)
            assignment[batch, chosen] = class_index
            scores = affinity = affinity + weights[batch, chosen]
    return assignment


def _run_tabu_search(weights: Array, current: Array, rng: np.random.Generator) -> Array:
    """Return the best assignment visited from each row of `current` (search_count, label_count)."""
    search_count, label_count = current.shape
    batch = np.arange(search_count)
    best, best_total = current.copy(), np.full(search_count, -1.0)
    tabu_until = np.zeros(current.shape, int)
    current = current.astype(np.int16)
    tabu_penalty = np.float32(-4 * weights.sum(axis=(1, 2)).max() - 1)
    for step in range(_STEPS_PER_LABEL * label_count):
        # The same-class mask, which is then converted in place to the gain of each swap.
        gains = (current[:, :, None] == current[:, None, :]).astype(np.float32)
        # Element [i, j] counts the confusions of label i with the class of label j.
        affinity = weights @ gains
        own_affinity = np.einsum("nii->ni", affinity).copy()
        improved = own_affinity.sum(axis=1) > best_total
        best[improved], best_total[improved] = current[improved], own_affinity[improved].sum(axis=1)
        affinity -= weights
        affinity -= (own_affinity - tabu_penalty * (tabu_until > step))[:, :, None]
        gains *= tabu_penalty
        gains += affinity
        gains += affinity.transpose(0, 2, 1)
        a, b = np.divmod(gains.reshape(search_count, -1).argmax(axis=1), label_count)
        current[batch, a], current[batch, b] = current[batch, b], current[batch, a]
        for moved in (a, b):
            tabu_until[batch, moved] = step + rng.integers(2, _MAX_TABU_TENURE + 1, search_count)
    return best
