"""The maximisation step: new parameters from the sufficient statistics of a pass."""

import numpy as np

from vsr_htk.engine.builtin.training.accumulators import Accumulators
from vsr_htk.htk.model_types import MIN_MIXTURE_WEIGHT, ModelSet, StackedMixtures, Transitions
from vsr_htk.utils.errors import VsrError


def reestimate_models(
    accumulators: Accumulators, trained: np.ndarray, weight_floor: float
) -> ModelSet:
    """Update the models in the mask `trained`, and every tied part that one of them uses."""
    models = accumulators.models
    state_mask = np.isin(np.arange(len(models.states)), models.topology.states[trained])
    mixture_mask = np.repeat(state_mask, models.stream_count) & (accumulators.mixture_occupancy > 0)
    new_states = _update_mixtures(accumulators, mixture_mask, weight_floor).to_states(models.states)
    replacements: dict = dict(zip(models.states, new_states, strict=True))
    row_totals = accumulators.statistics.transition_counts.sum(axis=2, keepdims=True)
    probabilities = accumulators.statistics.transition_counts / np.where(
        row_totals > 0, row_totals, 1
    )
    for index in np.unique(models.topology.matrix_indices[trained]).tolist():
        old = models.transitions[index]
        size = len(old.matrix)
        matrix = np.where(
            row_totals[index, :size] > 0, probabilities[index, :size, :size], old.matrix
        )
        replacements[old] = Transitions(matrix, old.name)
    return models.source.replace_parts(replacements)


def _update_mixtures(
    accumulators: Accumulators, mixture_mask: np.ndarray, weight_floor: float
) -> StackedMixtures:
    old, source = accumulators.models.mixtures, accumulators.models.source
    component_counts, occupancy = np.diff(old.starts), accumulators.component_occupancy
    mixture_indices = np.repeat(np.arange(len(component_counts)), component_counts)
    weights = occupancy / np.where(mixture_mask, accumulators.mixture_occupancy, 1)[mixture_indices]
    weights[weights <= MIN_MIXTURE_WEIGHT] = 0
    if weight_floor:
        weights = _floor_weights(weights, mixture_indices, weight_floor)
    weights = np.where(mixture_mask[mixture_indices], weights, old.weights).astype(np.float32)

    is_updated = (mixture_mask[mixture_indices] & (occupancy > 0) & (weights > MIN_MIXTURE_WEIGHT))[
        :, None
    ]
    averages = accumulators.statistics.moments / np.where(is_updated, occupancy[:, None], np.inf)
    shift, squares = averages[:, : source.dimension], averages[:, source.dimension + 1 : -1]
    floor = 0 if source.variance_floor is None else source.variance_floor
    variances = np.maximum((squares - shift * shift).astype(np.float32), floor)
    variances = np.where(is_updated & ~np.isnan(old.variances), variances, old.variances)
    if (variances <= 0).any():
        raise VsrError("a variance fell to zero; the models need a variance floor (varFloor1)")
    return StackedMixtures(old.starts, weights, (old.means + shift).astype(np.float32), variances)


def _floor_weights(weights: np.ndarray, mixture_indices: np.ndarray, floor: float) -> np.ndarray:
    """Raise weights to `floor`, and rescale the others in their mixture to keep a sum of 1."""
    above_floor = weights > floor
    remaining_mass = 1 - floor * np.bincount(mixture_indices, ~above_floor)
    if remaining_mass.min() <= 0:
        raise VsrError(f"with a floor of {floor:g}, a state's mixture weights sum to more than 1")
    current_mass = np.bincount(mixture_indices, weights * above_floor)
    return np.where(
        above_floor,
        weights * (remaining_mass / np.where(current_mass > 0, current_mass, 1))[mixture_indices],
        floor,
    )
