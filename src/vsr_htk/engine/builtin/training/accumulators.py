"""The sufficient statistics of a training pass, and HTK's accumulator files for shards.

For each model, a file contains its quoted name on a line, its example count, each state and
transition matrix not written earlier, and a marker. A state consists of a mixture for each stream:
its component occupancies, their total, and each component's row of `SufficientStatistics.moments`,
without the columns of other streams. A matrix consists of its counts and their row totals. The file
ends with the log likelihood and the frame count. Every number is 32 bits wide.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.engine.builtin.training.forward_backward import SufficientStatistics
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import write_atomic

_MARKER = 123456


class Accumulators:
    def __init__(self, models: PackedModels) -> None:
        self.models = models
        self.statistics = SufficientStatistics(
            np.zeros((len(models.mixtures.weights), 2 * models.source.dimension + 2)),
            np.zeros(models.topology.log_transitions.shape),
            np.zeros(len(models.names), np.int64),
        )
        self.log_likelihood = 0.0
        self.frame_count = 0

    @property
    def component_occupancy(self) -> np.ndarray:
        return self.statistics.moments[:, -1]

    @property
    def mixture_occupancy(self) -> np.ndarray:
        return np.add.reduceat(self.component_occupancy, self.models.mixtures.starts[:-1])

    @property
    def state_occupancy(self) -> np.ndarray:
        """The occupancy of each state's first stream."""
        return self.mixture_occupancy[:: self.models.stream_count]

    def _view_moments(
        self, words: np.ndarray, layout: AccumulatorLayout
    ) -> Iterator[tuple[np.ndarray, np.ndarray, tuple]]:
        """Yield, for each stream, a view of `words`, its rows of moments, and their index."""
        dimension = self.models.source.dimension
        if self.models.stream_count == 1:
            yield _view_windows(words, 2 * dimension + 2), layout.moments, ()
            return
        for rows, columns in self.models.stream_blocks:
            first = np.r_[columns, dimension]
            index = np.ix_(
                np.arange(len(layout.moments))[rows], np.r_[first, dimension + 1 + first]
            )
            yield _view_windows(words, 2 * len(first)), layout.moments[rows], index

    def write_file(self, path: Path, layout: AccumulatorLayout) -> None:
        moments, transition_counts, example_counts = self.statistics
        float_arrays = (
            transition_counts,
            transition_counts.sum(axis=2),
            self.mixture_occupancy,
            np.array(self.log_likelihood),
        )
        words = np.empty(layout.word_count, ">f4")
        words[layout.components] = self.component_occupancy
        for offsets, values in zip(layout.float_offsets, float_arrays, strict=True):
            words[offsets[offsets >= 0]] = values[offsets >= 0]
        for windows, rows, index in self._view_moments(words, layout):
            windows[rows] = moments[index]
        integers = words.view(">i4")
        integers[layout.starts[:-1]], integers[layout.starts[1:] - 1] = example_counts, _MARKER
        integers[-1] = self.frame_count
        content, starts = words.view(np.uint8).data, (4 * layout.starts).tolist()
        pieces = [
            piece
            for header, start, end in zip(layout.headers, starts, starts[1:], strict=False)
            for piece in (header, content[start:end])
        ]
        write_atomic(path, b"".join([*pieces, content[starts[-1] :]]))

    def add_file(self, path: Path, layout: AccumulatorLayout) -> None:
        words = np.frombuffer(b"".join(_read_model_records(path, layout)), ">f4")
        integers = words.view(">i4")
        if (integers[layout.starts[1:] - 1] != _MARKER).any():
            raise InputError(path, "is corrupt: a model's end marker is missing")
        moments, transition_counts, example_counts = self.statistics
        for windows, rows, index in self._view_moments(words, layout):
            moments[index] += windows[rows]
        transition_counts += np.where(
            layout.float_offsets[0] >= 0, words[layout.float_offsets[0]], 0
        )
        example_counts += integers[layout.starts[:-1]]
        self.log_likelihood += float(words[-2])
        self.frame_count += int(integers[-1])


class AccumulatorLayout(NamedTuple):
    """The offset of each value among a file's 32-bit words, excluding the model names."""

    headers: list[bytes]
    starts: np.ndarray
    """The offset of each model, followed by that of the two final values."""
    components: np.ndarray
    moments: np.ndarray
    float_offsets: tuple[np.ndarray, ...]
    """Offsets of transition counts, their totals, mixture occupancies and the log likelihood.

    Padding has the offset -1.
    """

    @property
    def word_count(self) -> int:
        return int(self.starts[-1]) + 2

    @classmethod
    def from_models(cls, models: PackedModels) -> AccumulatorLayout:
        topology, component_starts = models.topology, models.mixtures.starts
        component_counts = np.diff(component_starts)
        row_sizes = np.tile(2 * np.array(models.source.stream_widths) + 2, len(models.states))
        mixture_sizes = (component_counts * (row_sizes + 1) + 1).reshape(len(models.states), -1)
        state_sizes = np.append(mixture_sizes.sum(axis=1), 0)
        matrix_sizes = topology.sizes * (topology.sizes + 1)
        # A model's fields, in order: example count, new states, matrix if new, marker.
        new_states = _find_first_occurrences(topology.states)
        new_matrices = _find_first_occurrences(topology.matrix_indices)
        ones = np.ones(len(models.names), int)
        field_sizes = np.column_stack(
            [
                ones,
                state_sizes[topology.states] * new_states,
                matrix_sizes[topology.matrix_indices] * new_matrices,
                ones,
            ]
        )
        field_offsets = np.cumsum(field_sizes).reshape(field_sizes.shape) - field_sizes
        state_offsets = field_offsets[:, 1:-2][new_states]
        mixture_offsets = (
            state_offsets[:, None] + mixture_sizes.cumsum(axis=1) - mixture_sizes
        ).ravel()
        component_indices = np.arange(component_starts[-1]) - np.repeat(
            component_starts[:-1], component_counts
        )
        size = topology.sizes[:, None, None]
        matrix_offsets = field_offsets[new_matrices, -2][:, None, None]
        i, j = np.indices(topology.log_transitions.shape[1:])
        count_offsets = np.where((i < size) & (j < size), matrix_offsets + i * size + j, -1)
        total_offsets = np.where(j < size, matrix_offsets + size * size + j, -1)[:, 0]
        return cls(
            [f'"{name}"\n'.encode() for name in models.names],
            np.append(field_offsets[:, 0], field_sizes.sum()),
            np.repeat(mixture_offsets, component_counts) + component_indices,
            np.repeat(mixture_offsets + component_counts + 1, component_counts)
            + component_indices * np.repeat(row_sizes, component_counts),
            (
                count_offsets,
                total_offsets,
                mixture_offsets + component_counts,
                np.array(field_sizes.sum()),
            ),
        )


def _find_first_occurrences(indices: np.ndarray) -> np.ndarray:
    """Return a mask of first occurrences. Indices follow that order, so each is a new maximum."""
    running_maximum = np.maximum.accumulate(indices.ravel())
    return (np.diff(running_maximum, prepend=-1) > 0).reshape(indices.shape)


def _view_windows(words: np.ndarray, width: int) -> np.ndarray:
    """Return a view whose row `i` is `words[i : i + width]`."""
    return np.lib.stride_tricks.sliding_window_view(words, width, writeable=words.flags.writeable)


def _read_model_records(path: Path, layout: AccumulatorLayout) -> Iterator[memoryview]:
    """Yield the content of an accumulator file, omitting the model names that it verifies."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from error
    mismatch = InputError(path, "is truncated, or does not contain accumulators for these models")
    if len(content) != 4 * layout.word_count + sum(map(len, layout.headers)):
        raise mismatch
    view, position = memoryview(content), 0
    for header, size in zip(layout.headers, (4 * np.diff(layout.starts)).tolist(), strict=True):
        if not content.startswith(header, position):
            raise mismatch
        position += len(header) + size
        yield view[position - size : position]
    yield view[position:]
