"""The data types of a model set. They are never mutated, so sets can share instances.

A state or transition matrix that has a name is a macro: all models that contain it are tied.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

MIN_MIXTURE_WEIGHT = 1e-5
"""HTK's MINMIX: a component whose weight does not exceed this is defunct."""
# The polynomial hash and table size that reproduce the order of HHEd's output.
HASH_MULTIPLIER = 31
HASH_BUCKET_COUNT = 250007


class Streams(NamedTuple):
    """The structure of a multi-stream state. Each field has one value per stream."""

    widths: tuple[int, ...]
    component_counts: tuple[int, ...]
    weights: tuple[float, ...]
    """The factor of each stream's log likelihood. HVite applies it, and HERest ignores it."""


@dataclass(eq=False, slots=True)
class State:
    """With `streams`, the rows are the components of each stream in turn.

    A row's means and variances are NaN in the columns of the other streams.
    """

    weights: np.ndarray
    """Shape (component_count,). A defunct component has weight zero."""
    means: np.ndarray
    """Shape (component_count, dimension), as is `variances`."""
    variances: np.ndarray
    name: str | None = None
    streams: Streams | None = None

    @classmethod
    def from_mixtures(
        cls, mixtures: Sequence[State], stream_weights: Sequence[float], name: str | None
    ) -> State:
        """Return the state that has one stream for each of the one-stream `mixtures`."""
        if len(mixtures) == 1:
            return replace(mixtures[0], name=name)
        counts, widths = zip(*(mixture.means.shape for mixture in mixtures), strict=True)
        means, variances = np.full((2, sum(counts), sum(widths)), np.nan, np.float32)
        for mixture, *block in zip(mixtures, list_slices(counts), list_slices(widths), strict=True):
            means[*block], variances[*block] = mixture.means, mixture.variances
        weights = np.concatenate([mixture.weights for mixture in mixtures])
        return cls(weights, means, variances, name, Streams(widths, counts, tuple(stream_weights)))

    def list_mixtures(self) -> list[State]:
        """Return each stream as a one-stream state of that stream's width."""
        if not self.streams:
            return [self]
        widths, counts, _ = self.streams
        return [
            State(self.weights[rows], self.means[rows, columns], self.variances[rows, columns])
            for rows, columns in zip(list_slices(counts), list_slices(widths), strict=True)
        ]

    @property
    def stream_weights(self) -> tuple[float, ...]:
        return self.streams.weights if self.streams else (1.0,)


@dataclass(eq=False, slots=True)
class Transitions:
    matrix: np.ndarray
    """Probabilities of shape (state_count, state_count), from the entry state to the exit state."""
    name: str | None = None


class Model(NamedTuple):
    states: tuple[State, ...]
    """The emitting states, which HTK numbers from 2."""
    transitions: Transitions

    def clone(self) -> Model:
        """Return a copy that shares this model's macros, and no other state or matrix."""
        states = (
            s if s.name else State(s.weights, s.means, s.variances, None, s.streams)
            for s in self.states
        )
        transitions = self.transitions
        return Model(
            tuple(states), transitions if transitions.name else Transitions(transitions.matrix)
        )


@dataclass(frozen=True, eq=False)
class ModelSet:
    dimension: int
    models: Mapping[str, Model]
    variance_floor: np.ndarray | None = None
    """Shape (dimension,). It is zero in the columns of a stream that has no floor."""
    kind: str = "USER"
    stream_widths: tuple[int, ...] = ()
    """The default is one stream of `dimension` columns."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "stream_widths", self.stream_widths or (self.dimension,))

    def list_states(self) -> list[State]:
        """Return the distinct states. A tied state occurs once."""
        return list(dict.fromkeys(s for model in self.models.values() for s in model.states))

    def list_transitions(self) -> list[Transitions]:
        """Return the distinct transition matrices. A tied matrix occurs once."""
        return list(dict.fromkeys(model.transitions for model in self.models.values()))

    def replace_models(self, models: Mapping[str, Model]) -> ModelSet:
        return replace(self, models=models)

    def replace_parts(self, replacements: Mapping[Any, Any]) -> ModelSet:
        """Return a set in which each state or matrix in `replacements` is replaced by its value."""
        return self.replace_models(
            {
                name: Model(
                    tuple([replacements.get(s, s) for s in states]),
                    replacements.get(transitions, transitions),
                )
                for name, (states, transitions) in self.models.items()
            }
        )

    def copy_variance_floor(self, source: ModelSet) -> ModelSet:
        """Return a set with the variance floor of `source`, such as HCompV's vFloors file."""
        return replace(self, variance_floor=source.variance_floor)

    def clone_model(self, source: str, names: Iterable[str]) -> ModelSet:
        """Return a set that contains only `names`, each a clone of the model `source`."""
        return self.replace_models({name: self.models[source].clone() for name in names})

    def add_short_pause(self, silence: str = "sil", pause: str = "sp") -> ModelSet:
        """Add a one-state model, `pause`, with the centre state and self-loop of `silence`."""
        states, transitions = self.models[silence]
        centre_index = len(states) // 2
        self_loop = float(transitions.matrix[centre_index + 1, centre_index + 1])
        matrix = np.array([[0, 1, 0], [0, self_loop, 1 - self_loop], [0, 0, 0]], np.float32)
        model = Model((replace(states[centre_index], name=None),), Transitions(matrix))
        return self.replace_models({**self.models, pause: model})

    def copy_model_from(self, source: ModelSet, name: str) -> ModelSet:
        """Copy the model `name` from `source`.

        Its macros replace the macros of the same name in this set, so that tying is preserved.
        """
        model = source.models[name].clone()
        new_parts: list[State | Transitions] = [*model.states, model.transitions]
        existing_parts: list[State | Transitions] = [*self.list_states(), *self.list_transitions()]
        macros: dict = {(type(part), part.name): part for part in new_parts if part.name}
        retied = self.replace_parts(
            {part: macros.get((type(part), part.name), part) for part in existing_parts}
        )
        return self.replace_models({**retied.models, name: model})


class StackedMixtures(NamedTuple):
    """The mixture components of many states, concatenated for vectorised operations."""

    starts: np.ndarray
    """Mixture `i` has the rows `starts[i] : starts[i + 1]`. A state has a mixture per stream."""
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def from_states(cls, states: Sequence[State], dimension: int) -> StackedMixtures:
        empty = np.zeros((0, dimension), np.float32)
        if states and states[0].streams:
            counts = [n for s in states if s.streams for n in s.streams.component_counts]
        else:
            counts = [len(state.weights) for state in states]
        return cls(
            np.cumsum([0, *counts]),
            np.concatenate([empty[:, 0], *(state.weights for state in states)]),
            np.concatenate([empty, *(state.means for state in states)]),
            np.concatenate([empty, *(state.variances for state in states)]),
        )

    def to_states(self, originals: Sequence[State]) -> list[State]:
        """Return the states, with the names and streams of the `originals` that were stacked."""
        stream_count = len(originals[0].stream_weights) if originals else 1
        _, weights, means, variances = self
        return [
            State(weights[start:stop], means[start:stop], variances[start:stop], s.name, s.streams)
            for (start, stop), s in zip(
                pairwise(self.starts[::stream_count].tolist()), originals, strict=True
            )
        ]


def list_slices(lengths: Iterable[int]) -> list[slice]:
    """Return consecutive slices of the given `lengths`, from index 0."""
    return [slice(*bounds) for bounds in pairwise(accumulate(lengths, initial=0))]


def compute_gconst(variances: np.ndarray) -> np.ndarray:
    """Return HTK's GCONST, the log normalisation term, for each row of `variances`.

    `variances` has shape (component_count, dimension). The sum is sequential and in float32, as in
    HTK, because its rounding error recurs in every frame and accumulates.
    """
    log_variances = np.log(variances, dtype=np.float32)
    log_variances[:, 0] += variances.shape[1] * math.log(2 * math.pi)
    return np.add.accumulate(log_variances, axis=1)[:, -1].astype(np.float64)


def sort_in_htk_order(names: Iterable[str]) -> list[str]:
    """Sort `names` as HTK's model files do, so that both engines' files match line by line."""
    return sorted(names, key=lambda name: compute_name_hash(name) % HASH_BUCKET_COUNT)


@lru_cache(maxsize=1 << 17)
def compute_name_hash(name: str) -> int:
    value = 0
    for byte in name.encode():
        value = value * HASH_MULTIPLIER + byte
    return value & 0xFFFFFFFF
