"""Parsing of text master macro files (MMF)."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vsr_htk.htk.macro_scanner import END_OF_FILE, MacroScanner
from vsr_htk.htk.model_types import MIN_MIXTURE_WEIGHT, Model, ModelSet, State, Transitions
from vsr_htk.htk.parameters import MAX_DIMENSION
from vsr_htk.utils.errors import InputError

MAX_COMPONENTS = 1024
MAX_STREAMS = 4
_MAX_STATES = 256
_VARIANCE_FLOORS = tuple(f"varFloor{number}" for number in range(1, MAX_STREAMS + 1))
_KIND = re.compile(r"<((USER|MFCC|PLP|FBANK|MELSPEC|LPC|LPREFC|LPCEPSTRA)(_\w)*)>")
_OPTION_TAGS = {"<STREAMINFO>", "<VECSIZE>", "<NULLD>", "<DIAGC>", "<FULLC>"}
_FULL_COVARIANCE_CAUSE = "full covariances are supported only by HTK itself"


def read_models(
    path: Path,
    *,
    allow_shared_vectors: bool = True,
    allow_full_covariances: bool = False,
    stream_weight_macros: Mapping[str, tuple[float, ...]] | None = None,
) -> ModelSet:
    """Read a text MMF of diagonal-covariance HMMs.

    Tied means, variances, components and stream weights (~u, ~v, ~m and ~w) are read as copies, so
    they give the same likelihoods, but are no longer tied. A full covariance is read as ones, for
    counting only. `stream_weight_macros` has the ~w macros that another file defines.
    """
    parser = _ModelParser(path, allow_shared_vectors, allow_full_covariances)
    parser.stream_weights |= stream_weight_macros or {}
    return parser.parse_model_set()


def read_stream_weight_macros(path: Path) -> dict[str, tuple[float, ...]]:
    """Return the ~w macros of an MMF by name, or none if it also has models, states or floors."""
    parser = _ModelParser(path, True, False)
    models = parser.parse_model_set()
    has_other_macros = models.models or parser.states or parser.variance_floors
    return {} if has_other_macros else parser.stream_weights


class _ModelParser(MacroScanner):
    """Recursive-descent parser."""

    def __init__(
        self, path: Path, allow_shared_vectors: bool, allow_full_covariances: bool
    ) -> None:
        super().__init__(path)
        self.allow_shared_vectors = allow_shared_vectors
        self.allow_full_covariances = allow_full_covariances
        self.shared_parts: dict[str, dict[str, Any]] = {"~u": {}, "~v": {}, "~m": {}}
        self.dimension = 0
        self.stream_widths: tuple[int, ...] = ()
        self.kind = "USER"
        self.states: dict[str, State] = {}
        self.transitions: dict[str, Transitions] = {}
        self.stream_weights: dict[str, tuple[float, ...]] = {}
        self.variance_floors: dict[str, np.ndarray] = {}

    def parse_model_set(self) -> ModelSet:
        models: dict[str, Model] = {}
        while self.tag != END_OF_FILE:
            if self.tag == "<BEGINHMM>" and not models:
                models[self.path.name] = self.parse_model()
            elif self.tag == "~o":
                self.advance_tag()
                self.parse_options()
            elif self.tag == "~h":
                name = self.parse_new_name(models)
                models[name] = self.parse_model()
            elif self.tag == "~s":
                name = self.parse_new_name(self.states)
                self.states[name] = self.parse_state(name)
            elif self.tag == "~t":
                name = self.parse_new_name(self.transitions)
                self.transitions[name] = self.parse_transitions(name)
            elif self.tag == "~w":
                name = self.parse_new_name(self.stream_weights)
                self.stream_weights[name] = self.parse_stream_weights()
            elif self.tag == "~v" and self.parse_name() in _VARIANCE_FLOORS:
                name = self.parse_new_name(self.variance_floors)
                self.variance_floors[name] = self.parse_vector("<VARIANCE>", is_floor=True)
            elif self.tag in self.shared_parts and self.allow_shared_vectors:
                parse_part = {"~u": self.parse_mean, "~v": self.parse_variance}.get(self.tag)
                definitions = self.shared_parts[self.tag]
                name = self.parse_new_name(definitions)
                definitions[name] = (parse_part or self.parse_gaussian)()
            else:
                raise self.make_error(f"{self.tag} is not supported here")
        variance_floor = self.join_variance_floors() if self.variance_floors else None
        if not self.dimension:
            raise InputError(self.path, "contains no models")
        return ModelSet(self.dimension, models, variance_floor, self.kind, self.stream_widths)

    def join_variance_floors(self) -> np.ndarray:
        floors = self.variance_floors
        if not self.dimension:  # HCompV's vFloors has no options.
            self.stream_widths = tuple(len(floors[name]) for name in sorted(floors))
            self.dimension = sum(self.stream_widths)
        widths = dict(zip(_VARIANCE_FLOORS, self.stream_widths or (self.dimension,), strict=False))
        for name, floor in floors.items():
            if len(floor) != widths.get(name):
                cause = f"{name} has {len(floor)} values, but its stream has {widths.get(name, 0)}"
                raise InputError(self.path, cause)
        return np.concatenate([floors.get(n, np.zeros(w, np.float32)) for n, w in widths.items()])

    def parse_options(self) -> None:
        while (kind := _KIND.fullmatch(self.tag)) or self.tag in _OPTION_TAGS:
            if kind:
                self.kind = kind[1]
            elif self.tag == "<VECSIZE>":
                self.set_dimension(self.parse_numbers(self.tag)[0])
            elif self.tag == "<FULLC>" and not self.allow_full_covariances:
                raise self.make_error(_FULL_COVARIANCE_CAUSE)
            elif self.tag == "<STREAMINFO>":
                self.set_stream_widths(*self.parse_numbers(self.tag))
            self.advance_tag()

    def set_stream_widths(self, count: float, *values: float) -> None:
        if len(values) != self.check_integer(count, MAX_STREAMS):
            raise self.make_error(f"<STREAMINFO> has {len(values)} widths, not {count:g}")
        widths = tuple(self.check_integer(value, MAX_DIMENSION) for value in values)
        if widths != (self.stream_widths or widths):
            raise self.make_error(f"stream widths {widths} differ from {self.stream_widths}")
        self.set_dimension(sum(widths))
        self.stream_widths = widths

    def set_dimension(self, value: float) -> None:
        self.dimension = self.dimension or self.check_integer(value, MAX_DIMENSION)
        if value != self.dimension:
            raise self.make_error(f"dimension {value:g} differs from the earlier {self.dimension}")

    def parse_vector(self, tag: str, *, is_floor: bool = False) -> np.ndarray:
        values = self.parse_numbers(tag)
        if len(self.stream_widths) < 2 and not is_floor:
            self.set_dimension(values[0])
            self.stream_widths = (self.dimension,)
        vector = values[1:].astype(np.float32)
        if len(vector) != self.check_integer(values[0], MAX_DIMENSION):
            raise self.make_error(f"{tag} has {len(vector)} values, not {values[0]:g}")
        if tag == "<VARIANCE>" and vector.min() <= 0:
            raise self.make_error(
                f"variance {vector.min():g} is not positive; is a feature constant?"
            )
        self.advance_tag()
        return vector

    def parse_stream_weights(self) -> tuple[float, ...]:
        if self.tag == "~w":
            return self.parse_macro_reference(self.stream_weights)
        count, *weights = self.parse_numbers("<SWEIGHTS>").astype(np.float32).tolist()
        if not 0 < count == len(weights) or min(weights) < 0:
            raise self.make_error("<SWEIGHTS> needs a count, and that many weights of at least 0")
        self.advance_tag()
        return tuple(weights)

    def parse_state(self, name: str | None = None) -> State:
        stream_count = len(self.stream_widths) or 1
        counts, weights = [1] * stream_count, (1.0,) * stream_count
        if self.tag == "<NUMMIXES>":
            counts = [self.check_integer(n, MAX_COMPONENTS) for n in self.parse_numbers(self.tag)]
            self.advance_tag()
        if self.tag in ("<SWEIGHTS>", "~w"):
            weights = self.parse_stream_weights()
        if not len(counts) == len(weights) == stream_count:
            raise self.make_error(
                f"<NUMMIXES> and <SWEIGHTS> need a value for each of {stream_count} stream(s)"
            )
        if stream_count == 1 and weights != (1,):
            raise self.make_error("a weight on a single stream is supported only by HTK itself")
        mixtures: dict[int, State] = {}
        for index in range(stream_count):
            if stream_count > 1 or self.tag == "<STREAM>":
                index = self.parse_integer("<STREAM>", stream_count) - 1
            if index in mixtures:
                raise self.make_error(f"<STREAM> {index + 1} is defined twice")
            mixtures[index] = self.parse_mixture(counts[index], index, name)
        if stream_count == 1:
            return mixtures[0]
        return State.from_mixtures([mixtures[index] for index in sorted(mixtures)], weights, name)

    def parse_mixture(self, component_count: int, stream_index: int, name: str | None) -> State:
        components = {}
        if component_count == 1 and self.tag != "<MIXTURE>":
            components[0] = (1.0, *self.parse_gaussian())
        while self.tag == "<MIXTURE>":
            values = self.parse_numbers(self.tag)
            if len(values) != 2 or not 0 <= values[1] <= 1.001:
                raise self.make_error("<MIXTURE> needs a component index and a weight from 0 to 1")
            index = self.check_integer(values[0], component_count) - 1
            self.advance_tag()
            components[index] = (values[1], *self.parse_gaussian())
        width = self.stream_widths[stream_index] if self.stream_widths else 0
        weights = np.zeros(component_count, np.float32)
        means = np.zeros((component_count, width), np.float32)
        variances = np.ones_like(means)
        for index, component in components.items():
            if not len(component[1]) == len(component[2]) == width:
                raise self.make_error(f"stream {stream_index + 1} needs vectors of {width} values")
            if np.float32(component[0]) > MIN_MIXTURE_WEIGHT:
                weights[index], means[index], variances[index] = component
        if not weights.any():
            raise self.make_error("the preceding state has no mixture component")
        return State(weights, means, variances, name)

    def parse_mean(self) -> np.ndarray:
        if self.tag == "~u":
            return self.parse_macro_reference(self.shared_parts["~u"])
        return self.parse_vector("<MEAN>")

    def parse_variance(self) -> np.ndarray:
        if self.tag == "~v":
            return self.parse_macro_reference(self.shared_parts["~v"])
        if self.tag != "<INVCOVAR>":
            return self.parse_vector("<VARIANCE>")
        if not self.allow_full_covariances:
            raise self.make_error(_FULL_COVARIANCE_CAUSE)
        return np.ones(self.parse_integer("<INVCOVAR>", MAX_DIMENSION), np.float32)

    def parse_gaussian(self) -> tuple[np.ndarray, np.ndarray]:
        if self.tag == "~m":
            return self.parse_macro_reference(self.shared_parts["~m"])
        mean, variance = self.parse_mean(), self.parse_variance()
        if self.tag == "<GCONST>":  # Ignored, because it is derived from the variance.
            self.advance_tag()
        return mean, variance

    def parse_transitions(self, name: str | None = None) -> Transitions:
        values = self.parse_numbers("<TRANSP>")
        state_count = self.check_integer(values[0], _MAX_STATES, minimum=3)
        if len(values) != 1 + state_count * state_count:
            raise self.make_error(
                f"<TRANSP> has {len(values) - 1} values, not {state_count * state_count}"
            )
        matrix = values[1:].reshape(state_count, state_count)
        if matrix.min() < 0 or np.abs(matrix[:-1].sum(axis=1) - 1).max() > 0.01:
            raise self.make_error("each state's transition probabilities must be >= 0 and sum to 1")
        self.advance_tag()
        return Transitions(matrix.astype(np.float32), name)

    def parse_model(self) -> Model:
        self.expect_tag("<BEGINHMM>")
        self.advance_tag()
        self.parse_options()
        state_count = self.parse_integer("<NUMSTATES>", _MAX_STATES, minimum=3)
        states = {}
        while self.tag == "<STATE>":
            index = self.parse_integer("<STATE>", state_count - 1, minimum=2)
            states[index] = (
                self.parse_macro_reference(self.states) if self.tag == "~s" else self.parse_state()
            )
        transitions = (
            self.parse_macro_reference(self.transitions)
            if self.tag == "~t"
            else self.parse_transitions()
        )
        if len(states) != state_count - 2 or len(transitions.matrix) != state_count:
            raise self.make_error(
                f"the preceding model does not match its <NUMSTATES> {state_count}"
            )
        self.expect_tag("<ENDHMM>")
        self.advance_tag()
        return Model(tuple(states[index] for index in sorted(states)), transitions)
