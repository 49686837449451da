"""Decision-tree clustering of single-Gaussian states."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vsr_htk.engine.builtin.editing.trees import Split, Tree
from vsr_htk.htk.model_types import State


class Questions(NamedTuple):
    names: Sequence[str]
    answers: np.ndarray
    """Booleans of shape (question_count, state_count)."""


@dataclass(eq=False)
class _Node:
    members: np.ndarray
    gain: float = -np.inf
    question: int = -1
    children: tuple[_Node, ...] = ()


def cluster_states(
    states: Sequence[State],
    occupancy: np.ndarray,
    questions: Questions,
    *,
    min_gain: float,
    min_occupancy: float,
    prefix: str,
) -> tuple[Tree, dict[State, State]]:
    """Return the tree, and the tied state that replaces each of `states`.

    `occupancy` has shape (state_count,), in frames. Tied states are named `prefix` plus a number.
    """
    means = np.concatenate([state.means for state in states]).astype(np.float64)
    variances = np.concatenate([state.variances for state in states])
    centre = means.mean(axis=0)
    means -= centre
    moments = np.column_stack([np.ones(len(means)), means, variances + means * means])
    sums = moments * occupancy[:, None]
    splits, leaves = _build_tree(sums, questions.answers, min_gain, min_occupancy)
    branches: dict[_Node, int | str] = {node: number for number, node in enumerate(splits)}
    tied: dict[State, State] = {}
    for number, group in enumerate(_merge_leaves(leaves, sums, min_gain), 1):
        members = np.concatenate([leaf.members for leaf in group])
        # If no state has any occupancy, weight them equally: zero weights would give NaN.
        pooled = (sums if occupancy[members].any() else moments)[members].sum(axis=0, keepdims=True)
        mean, variance = _estimate_gaussians(pooled)
        name = f"{prefix}{number}"
        state = State(
            np.ones(1, np.float32), (mean + centre).astype("f4"), variance.astype("f4"), name
        )
        tied |= {states[member]: state for member in members.tolist()}
        branches |= dict.fromkeys(group, name)
    tree = [
        Split(questions.names[node.question], *(branches[child] for child in node.children))
        for node in splits
    ]
    return tree or f"{prefix}1", tied


def _estimate_gaussians(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return means and variances. A row of `sums` is an occupancy, then two summed moments."""
    dimension = sums.shape[1] // 2
    averages = sums[:, 1:] / np.maximum(sums[:, :1], 1e-30)
    means = averages[:, :dimension]
    return means, np.maximum(averages[:, dimension:] - means * means, 1e-30)


def _compute_cluster_likelihoods(sums: np.ndarray) -> np.ndarray:
    """Return each cluster's log likelihood, up to a term that splits and merges preserve."""
    return -0.5 * sums[:, 0] * np.log(_estimate_gaussians(sums)[1]).sum(axis=1)


def _build_tree(
    sums: np.ndarray, answers: np.ndarray, min_gain: float, min_occupancy: float
) -> tuple[list[_Node], list[_Node]]:
    """Return the internal nodes in order of splitting, and the leaves from "no" to "yes"."""

    def build_leaf(members: np.ndarray) -> _Node:
        return _Node(
            members, *_find_best_question(sums[members], answers[:, members], min_occupancy)
        )

    splits, leaves = [], [build_leaf(np.arange(len(sums)))]
    while (node := max(reversed(leaves), key=lambda node: node.gain)).gain > min_gain:
        answered_yes = answers[node.question, node.members]
        node.children = (
            build_leaf(node.members[~answered_yes]),
            build_leaf(node.members[answered_yes]),
        )
        position = leaves.index(node)
        leaves[position : position + 1] = node.children
        splits.append(node)
    return splits, leaves


def _find_best_question(
    sums: np.ndarray, answers: np.ndarray, min_occupancy: float
) -> tuple[float, int]:
    """Return the largest log likelihood gain and its question's index, or (-inf, -1)."""
    total = sums.sum(axis=0, keepdims=True)
    if len(sums) < 2 or not len(answers) or total[0, 0] < 2 * min_occupancy:
        return -np.inf, -1
    # Questions with the same partition of the seen states must tie, so that the first is chosen.
    seen = sums[:, 0] > 0
    sides = (answers != answers[:, [seen.argmax()]]) & seen
    first_questions: dict[bytes, int] = {}
    for index, row in enumerate(np.packbits(sides, axis=1)):
        first_questions.setdefault(row.tobytes(), index)
    question_indices = list(first_questions.values())
    side_sums, other_side_sums = sides[question_indices] @ sums, ~sides[question_indices] @ sums
    # Occupancies are often integers up to rounding, so compare them in float32, as HHEd does.
    occupancy = sums[:, 0].astype(np.float32)
    smaller_occupancy = np.minimum(
        sides[question_indices] @ occupancy, ~sides[question_indices] @ occupancy
    )
    allowed = np.flatnonzero((smaller_occupancy >= min_occupancy) & (smaller_occupancy > 0))
    if not len(allowed):
        return -np.inf, -1
    gains = (
        _compute_cluster_likelihoods(side_sums[allowed])
        + _compute_cluster_likelihoods(other_side_sums[allowed])
        - _compute_cluster_likelihoods(total)
    )
    return float(gains.max()), question_indices[allowed[gains.argmax()]]


def _merge_leaves(leaves: list[_Node], sums: np.ndarray, min_gain: float) -> list[list[_Node]]:
    """Group the leaves. From the last, each merges with at most one earlier leaf.

    It takes the one that loses the least log likelihood, if the loss is under `min_gain`.
    """
    leaf_sums = np.array([sums[leaf.members].sum(axis=0) for leaf in leaves])
    likelihoods = _compute_cluster_likelihoods(leaf_sums)
    groups, remaining = [], list(range(len(leaves)))
    while remaining:
        current = remaining.pop()
        groups.append([leaves[current]])
        losses = (
            likelihoods[remaining]
            + likelihoods[current]
            - _compute_cluster_likelihoods(leaf_sums[remaining] + leaf_sums[current])
        )
        if remaining and losses.min() < min_gain:
            groups[-1].append(leaves[remaining.pop(losses.argmin())])
    return groups[::-1]
