"""A model set packed into the arrays that the compiled kernels use."""

from collections.abc import Mapping, Sequence
from copy import copy

import numpy as np

from vsr_htk.engine.builtin.job import Job
from vsr_htk.engine.builtin.model_arrays import (
    LOG_ZERO,
    MIN_LOG_PROBABILITY,
    Components,
    Gaussians,
    Topology,
)
from vsr_htk.htk.float_format import format_rows
from vsr_htk.htk.model_list import ModelList, NameMap, read_model_list
from vsr_htk.htk.model_types import (
    ModelSet,
    StackedMixtures,
    compute_gconst,
    list_slices,
    sort_in_htk_order,
)
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.files import write_atomic

type StreamBlocks = list[tuple[np.ndarray | slice, slice]]


class PackedModels:
    """The models of a model list, indexed in HTK's hash-table order."""

    def __init__(self, models: ModelSet, model_list: Mapping[str, str]) -> None:
        model_list = ModelList.from_mapping(model_list)
        self.source = models = select_models(models, model_list)
        self.names = list(models.models)
        indices = {name: index for index, name in enumerate(self.names)}
        physical_indices = np.array([indices[name] for name in model_list.targets], np.int32)
        self.indices = NameMap(
            model_list.names, physical_indices[model_list.target_indices], range(len(indices))
        )
        self.states = models.list_states()
        self.transitions = models.list_transitions()
        self.mixtures = StackedMixtures.from_states(self.states, models.dimension)
        self.stream_count = len(models.stream_widths)
        self.stream_weights = np.array([state.stream_weights for state in self.states], np.float32)
        """Shape (state_count, stream_count)."""
        self.stream_blocks = _list_stream_blocks(self.mixtures.starts, models.stream_widths)
        """For each stream, its rows and its columns in the arrays of components."""
        self.components = _pack_components(self.mixtures, self.stream_blocks)
        self.gaussians = _pack_gaussians(self.mixtures.starts, self.components, self.stream_blocks)
        self.topology = self._pack_topology()

    def replace_stream_weights(self, weights: Sequence[float]) -> PackedModels:
        """Return a shallow copy in which every state has `weights`, one per stream."""
        if len(weights) != self.stream_count or not all(0 <= each < np.inf for each in weights):
            raise VsrError(
                f"expected {self.stream_count} finite stream weight(s) of at least 0, not {weights}"
            )
        models = copy(self)
        models.stream_weights = np.tile(np.asarray(weights, np.float32), (len(self.states), 1))
        return models

    def _pack_topology(self) -> Topology:
        sizes = np.array([len(transitions.matrix) for transitions in self.transitions])
        max_size = sizes.max()
        padded = np.zeros((len(sizes), max_size, max_size))
        for row, transitions in zip(padded, self.transitions, strict=True):
            row[: len(transitions.matrix) - 1, 1 : len(transitions.matrix)] = transitions.matrix[
                :-1, 1:
            ]
        state_indices = {state: index for index, state in enumerate(self.states)}
        indices_by_matrix = {
            transitions: index for index, transitions in enumerate(self.transitions)
        }
        models = self.source.models.values()
        states = [
            [-1, *map(state_indices.get, model.states), *[-1] * (max_size - 1 - len(model.states))]
            for model in models
        ]
        matrix_indices = np.array([indices_by_matrix[model.transitions] for model in models])
        log_transitions = np.log(padded, where=padded > 0, out=np.full(padded.shape, LOG_ZERO))
        return Topology(
            np.array(states),
            matrix_indices,
            sizes,
            log_transitions,
            _compute_min_frame_counts(padded > 0, sizes),
        )


def select_models(models: ModelSet, model_list: ModelList) -> ModelSet:
    """Return the physical models that `model_list` names, in HTK's order."""
    if not model_list:
        raise VsrError("the model list is empty")
    # Of two names with the same hash, HTK puts the later one first.
    names = sort_in_htk_order(reversed(model_list.targets))
    if missing := [name for name in names if name not in models.models]:
        raise VsrError(f"the model {missing[0]} is in the model list but not in the model file")
    return models.replace_models({name: models.models[name] for name in names})


def load_model_list(job: Job, name: str, known_list: ModelList | None = None) -> ModelList:
    """Return the list in the file `name`. `known_list` is its content, if just written."""
    return job.caches.texts.get_or_compute(
        (ModelList, job.get_cache_key(name)),
        lambda: known_list or read_model_list(job.cwd / name),
        job.get_file_size(name),
    )


def save_model_list(job: Job, name: str, model_list: ModelList) -> None:
    write_atomic(job.cwd / name, model_list.format_text())
    load_model_list(job, name, model_list)


def load_packed_models(
    job: Job, model_file: str, list_file: str, weight_macro: tuple[str, int] | None = None
) -> PackedModels:
    """`weight_macro` is the name and length of a ~w macro of another file. It is read as zeros."""

    def pack_models() -> PackedModels:
        models = job.load_models(model_file, weight_macro)
        return PackedModels(models, load_model_list(job, list_file))

    byte_count = job.get_file_size(model_file) + job.get_file_size(list_file) // 4
    return job.caches.models.get_or_compute(
        (job.get_cache_key(model_file, list_file), weight_macro), pack_models, byte_count
    )


def _list_stream_blocks(starts: np.ndarray, widths: Sequence[int]) -> StreamBlocks:
    if len(widths) == 1:  # Indexing with a slice copies nothing.
        return [(slice(None), slice(0, widths[0]))]
    streams = np.repeat(np.arange(len(starts) - 1) % len(widths), np.diff(starts))
    return [(streams == index, columns) for index, columns in enumerate(list_slices(widths))]


def _pack_components(mixtures: StackedMixtures, blocks: StreamBlocks) -> Components:
    _, weights, means, variances = mixtures
    log_weights = np.log(weights, where=weights > 0, out=np.full(len(weights), LOG_ZERO))
    gconsts = np.empty(len(weights))
    for rows, columns in blocks:
        gconsts[rows] = compute_gconst(variances[rows, columns])
    _, rounded_gconsts = format_rows(gconsts[:, None])
    if len(blocks) > 1:
        means, variances = np.nan_to_num(means), np.nan_to_num(variances, nan=np.inf)
    with np.errstate(over="ignore"):
        return Components(means, 1 / variances, log_weights - rounded_gconsts[:, 0] / 2)


def _pack_gaussians(starts: np.ndarray, components: Components, blocks: StreamBlocks) -> Gaussians:
    means, inverse_variances, peak_log_densities = components
    # Without centring, large means cause catastrophic cancellation in the float32 product.
    is_live = peak_log_densities > MIN_LOG_PROBABILITY
    centre = np.concatenate(
        [means[rows, columns][is_live[rows]].mean(axis=0, dtype=float) for rows, columns in blocks]
    ).astype(np.float32)
    dimension = len(centre)
    terms = np.empty((len(means), 2 * dimension + 1), np.float32)
    with np.errstate(all="ignore"):
        means = means - centre
        linear = np.multiply(means, inverse_variances, out=terms[:, :dimension])
        np.multiply(inverse_variances, -0.5, out=terms[:, dimension:-1])
        terms[:, -1] = peak_log_densities - (linear * means).sum(axis=1, dtype=np.float64) / 2
    if not np.isfinite(terms).all():
        raise VsrError(
            "the models have a variance too small, or a mean too large, for float32 arithmetic"
        )
    return Gaussians(starts, terms, centre)


def _compute_min_frame_counts(allowed: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the length in frames of the shortest path through each transition matrix."""
    min_frame_counts = np.full(len(sizes), -1)
    reached = allowed[:, 0]
    for frame_count in range(sizes.max()):
        min_frame_counts[reached[np.arange(len(sizes)), sizes - 1] & (min_frame_counts < 0)] = (
            frame_count
        )
        reached = (reached[:, :, None] & allowed).any(axis=1)
    if min_frame_counts.min() < 0:
        raise VsrError("a model has no path from its entry state to its exit state")
    return min_frame_counts
