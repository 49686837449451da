"""The splitting of mixtures and of streams, as HHEd's MU and SU commands do it."""

from collections.abc import Sequence

import numpy as np

from vsr_htk.htk.model_types import (
    MIN_MIXTURE_WEIGHT,
    ModelSet,
    StackedMixtures,
    State,
    compute_gconst,
    list_slices,
)

DEFUNCT_GCONST = -1e10
"""The GCONST of a defunct component wherever HHEd compares GCONSTs."""
_MEAN_PERTURBATION = np.float32(0.2)  # Standard deviations.


def compute_gconsts(weights: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return the GCONST of each component, of shape (component_count,)."""
    return np.where(weights > 0, compute_gconst(variances), DEFUNCT_GCONST)


def sum_first_stream_gconsts(state: State) -> float:
    mixture = state.list_mixtures()[0]
    return compute_gconsts(mixture.weights, mixture.variances).sum()


def compute_gconst_threshold(models: ModelSet) -> float:
    """Return the GCONST below which a component is split only if no other can be."""
    streams = zip(*(state.list_mixtures() for state in models.list_states()), strict=True)
    stacks = map(StackedMixtures.from_states, streams, models.stream_widths, strict=True)
    gconsts = np.concatenate([compute_gconsts(each.weights, each.variances) for each in stacks])
    return float(gconsts.mean() - 4 * gconsts.std(ddof=min(1, len(gconsts) - 1)))


def split_streams(state: State, widths: Sequence[int]) -> State:
    """Return the one-stream `state` as streams of `widths`, each with its mixture weights."""
    mixtures = [
        State(state.weights, state.means[:, columns], state.variances[:, columns])
        for columns in list_slices(widths)
    ]
    return State.from_mixtures(mixtures, [1.0] * len(widths), state.name)


def split_mixtures(state: State, target_count: int, gconst_threshold: float) -> State:
    """Return `state` with `target_count` live components, replacing defunct ones first."""
    added_count = max(0, target_count - len(state.weights))
    weights = [*state.weights.tolist(), *[0.0] * added_count]
    means = np.concatenate([state.means, state.means[[0] * added_count]])
    variances = np.concatenate([state.variances, state.variances[[0] * added_count]])
    # Each split adds 1 to the penalty of both halves, which distributes splits over components.
    penalties = {
        index: 10_000 * (component_gconst < gconst_threshold)
        for index, component_gconst in enumerate(compute_gconst(state.variances).tolist())
        if weights[index] > 0
    }
    free_indices = [index for index, weight in enumerate(weights) if weight <= 0]
    for new_index in free_indices[: max(0, target_count - len(penalties))]:
        # HHEd fails if halving made the heaviest component defunct; this takes the next one.
        live_indices = [index for index in sorted(penalties) if weights[index] > MIN_MIXTURE_WEIGHT]
        # Compare in float32, as HHEd's results show: under a large penalty, close weights tie.
        split_index = max(
            live_indices or penalties, key=lambda i: np.float32(weights[i] - penalties[i])
        )
        perturbation = _MEAN_PERTURBATION * np.sqrt(variances[split_index])
        means[new_index], variances[new_index] = (
            means[split_index] - perturbation,
            variances[split_index],
        )
        means[split_index] += perturbation
        weights[new_index] = weights[split_index] = weights[split_index] / 2
        penalties[new_index] = penalties[split_index] = penalties[split_index] + 1
    return State(np.array(weights, np.float32), means, variances, state.name)
