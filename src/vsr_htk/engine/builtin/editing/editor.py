"""The operations of HHEd's edit commands on a model set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vsr_htk.engine.builtin.editing.clustering import Questions, cluster_states
from vsr_htk.engine.builtin.editing.items import ItemSet, NameIndex
from vsr_htk.engine.builtin.editing.splitting import (
    compute_gconst_threshold,
    split_mixtures,
    split_streams,
    sum_first_stream_gconsts,
)
from vsr_htk.engine.builtin.editing.trees import Forest, find_leaves
from vsr_htk.engine.builtin.packed import select_models
from vsr_htk.htk.model_list import ModelList, ModelNames, NameMap, rank_first_occurrences
from vsr_htk.htk.model_types import Model, ModelSet, State, Transitions
from vsr_htk.lang.contexts import get_centre_unit
from vsr_htk.utils.errors import UnsupportedError, VsrError


class EmptyItemListError(VsrError):
    """An item list matched nothing, which HHEd reports as a warning."""


class ModelEditor:
    def __init__(self, models: ModelSet, model_list: ModelList) -> None:
        self._source = select_models(models, model_list)
        self._set_models(dict(self._source.models), model_list)
        self.forest = Forest()
        self.min_occupancy = 0.0
        self._unnamed_parts_are_unshared = True
        self._occupancy: dict[State, float] | None = None

    def _set_models(self, models: Mapping[str, Model], model_list: ModelList) -> None:
        self.models = models
        self.model_list = model_list
        self._name_index: NameIndex | None = None
        self._answers: dict[str, np.ndarray] = {}

    @property
    def _names(self) -> NameIndex:
        """The logical names in HTK's order. AU and CO do without this, as their lists are long."""
        if self._name_index is None:
            names = self.model_list.names
            self._name_index = NameIndex(list(names.select_rows(names.compute_htk_order())))
        return self._name_index

    def build_model_set(self) -> ModelSet:
        return self._source.replace_models(self.models)

    def add_transition(
        self, start: int, end: int, probability: float, items: Sequence[ItemSet]
    ) -> None:
        """AT: set the transition from state `start` to `end`, and renormalise the row."""
        replacements = {}
        for part in self._find_parts(items, "transP"):
            matrix = part.matrix.astype(np.float64)
            if not (0 < start < len(matrix) and 1 < end <= len(matrix) and 0 < probability < 1):
                raise VsrError(
                    f"invalid transition from {start} to {end} with probability {probability:g}"
                )
            row = matrix[start - 1]
            row[end - 1] = 0
            if not row.any():
                raise VsrError(f"state {start} has no other transition to rescale")
            row *= (1 - probability) / row.sum()
            row[end - 1] = probability
            replacements[part] = Transitions(matrix.astype(np.float32), part.name)
        self._replace_parts(replacements)

    def tie_items(self, name: str, items: Sequence[ItemSet]) -> None:
        """TI: tie transition matrices to the first, or states to the one of largest variance."""
        if items[0].kind == "transP":
            parts = self._find_parts(items, "transP")
            if len({len(part.matrix) for part in parts}) > 1:
                raise VsrError("transition matrices of different sizes cannot be tied")
            representative = next(iter(parts))
        else:
            parts = self._find_parts(items, "state")
            representative = max(parts, key=sum_first_stream_gconsts)
        self._replace_parts(dict.fromkeys(parts, replace(representative, name=name)), parts)

    def clone_models(self, model_list: ModelList) -> None:
        """CL: replace the models by a copy for each name in `model_list`."""
        models = {}
        for name in model_list.targets:
            source = self.model_list.get(name) or self.model_list.get(get_centre_unit(name))
            if source is None:
                raise VsrError(f"there is no model to clone {name} from")
            models[name] = self.models[source].clone()
        self._set_models(models, model_list)

    def split_mixtures(self, count: int, items: Sequence[ItemSet], *, relative: bool) -> None:
        """MU: give each mixture `count` components, or `count` more if `relative`."""
        gconst_threshold = compute_gconst_threshold(self.build_model_set())
        mixtures = {state: state.list_mixtures() for state in self._find_parts(items, "mix")}
        stream_count = len(self._source.stream_widths)
        if any(numbers.stop > stream_count + 1 for item in items for numbers in item.streams):
            raise VsrError(f"an item names a stream after the last, which is {stream_count}")
        for index in range(stream_count):
            if selected := [i for i in items if any(index + 1 in each for each in i.streams)]:
                for state in self._find_parts(selected, "mix"):
                    old = mixtures[state][index]
                    target_count = count + relative * len(old.weights)
                    mixtures[state][index] = split_mixtures(old, target_count, gconst_threshold)
        self._replace_parts(
            {s: State.from_mixtures(mixtures[s], s.stream_weights, s.name) for s in mixtures}
        )

    def split_streams(self, widths: Sequence[int]) -> None:
        """SU: split the one stream into streams of `widths`."""
        if self._source.stream_widths != (sum(widths),):
            raise VsrError(
                f"SU needs one stream of width {sum(widths)}, but the models have the stream "
                f"widths {self._source.stream_widths}"
            )
        states = self.build_model_set().list_states()
        self._replace_parts({state: split_streams(state, widths) for state in states})
        self._source = replace(self._source, stream_widths=tuple(widths))

    def set_occupancy(self, occupancies: Mapping[str, Sequence[float]]) -> None:
        """RO: set the state occupancies, in frames, from those of each model's states."""
        self._occupancy = {}
        for name, values in occupancies.items():
            if name not in self.model_list or len(values) != len(self._get_model(name).states):
                raise VsrError(f"the statistics of {name} do not match these models")
            self._occupancy.update(zip(self._get_model(name).states, values, strict=True))

    def add_question(self, name: str, items: Sequence[ItemSet]) -> None:
        """QS: define a question by its model name patterns."""
        if name in self.forest.questions:
            raise VsrError(f"the question {name} is defined twice")
        if any(item.kind != "model" for item in items):
            raise VsrError("a question takes only patterns of model names")
        patterns = tuple(pattern for item in items for pattern in item.patterns)
        if not self._names.match_patterns(patterns).any():
            raise EmptyItemListError(f"No items for question {name}")
        self.forest.questions[name] = patterns

    def add_forest(self, forest: Forest) -> None:
        """LT: add stored questions and trees."""
        self.forest.questions |= forest.questions
        self.forest.trees |= forest.trees
        self._answers.clear()

    def build_tree(self, min_gain: float, prefix: str, items: Sequence[ItemSet]) -> tuple[int, int]:
        """TB: tie states with a new tree. Return the state counts before and after."""
        locations = self._find_parts(items, "state")
        roots = {
            (get_centre_unit(self._names.names[row]), state_number)
            for row, state_number in locations.values()
        }
        if self._occupancy is None:
            raise VsrError("TB needs the statistics that RO loads")
        if len(self._source.stream_widths) > 1:
            raise UnsupportedError(
                "the built-in HHEd does not support TB on several streams, where HTK clusters by "
                "the first stream alone; tie the states before SU"
            )
        if len(roots) > 1 or any(len(state.weights) > 1 or state.name for state in locations):
            raise VsrError("TB takes untied single Gaussians from one state of one phone")
        rows = [row for row, _ in locations.values()]
        names = list(self.forest.questions)
        answers = np.array([self._get_answers(name)[rows] for name in names], bool)
        self.forest.trees[roots.pop()], tied = cluster_states(
            list(locations),
            np.array([self._occupancy.get(state, 0.0) for state in locations]),
            Questions(names, answers.reshape(len(names), len(rows))),
            min_gain=min_gain,
            min_occupancy=self.min_occupancy,
            prefix=prefix,
        )
        self._replace_parts(tied, locations)
        return len(tied), len(set(tied.values()))

    def add_unseen_models(self, model_list: ModelList) -> None:
        """AU: keep exactly the models of `model_list`, synthesising new ones from the trees."""
        names = model_list.physical_names
        known_rows = self.model_list.names.find_rows(names)
        models = [self._get_model(name) for name in names.select_rows(known_rows >= 0)]
        model_indices = np.cumsum(known_rows >= 0, dtype=np.int32) - 1
        macros = {state.name: state for state in self.build_model_set().list_states()}
        example_names = {get_centre_unit(name): name for name in reversed(self._names.names)}
        centres = np.where(known_rows < 0, names.parts[:, 1], 0)
        for centre in (np.flatnonzero(np.bincount(centres)[1:]) + 1).tolist():
            phone, rows = names.units[centre], np.flatnonzero(centres == centre)
            unseen = names.select_rows(rows)
            if phone not in example_names:
                raise VsrError(f"{next(iter(unseen))} cannot be built: {phone} has no model")
            example = self._get_model(example_names[phone])
            # Each state's tree refines the classes of names that have the same states so far.
            classes = np.zeros(len(rows), np.int64)
            state_sequences: list[tuple[State, ...]] = [()]
            for state_number in range(2, len(example.states) + 2):
                states, leaves = self._find_tied_states((phone, state_number), unseen, macros)
                pairs, classes = np.unique(classes * len(states) + leaves, return_inverse=True)
                state_sequences = [
                    (*state_sequences[pair // len(states)], states[pair % len(states)])
                    for pair in pairs.tolist()
                ]
            model_indices[rows] = len(models) + classes
            models += [Model(sequence, example.transitions) for sequence in state_sequences]
        self._set_models(NameMap(names, model_indices, models), model_list)
        self._unnamed_parts_are_unshared = False

    def compact_models(self) -> None:
        """CO: merge identical physical models, under the first of their names."""
        old_list, models = self.model_list, self.models
        if not isinstance(models, NameMap):
            targets = [models[name] for name in old_list.targets]
            models = NameMap(old_list.physical_names, np.arange(len(targets)), targets)
        class_indices: dict[Model, int] = {}
        classes = np.array(
            [class_indices.setdefault(m, len(class_indices)) for m in models.targets]
        )
        order = old_list.names.compute_htk_order()
        physical_rows = old_list.target_indices[order]
        first_rows, ranks = rank_first_occurrences(classes[models.target_indices][physical_rows])
        kept_rows = physical_rows[first_rows]
        model_list = ModelList(
            old_list.names.select_rows(order), ranks, old_list.physical_names.select_rows(kept_rows)
        )
        kept_models = (models.targets[index] for index in models.target_indices[kept_rows])
        self._set_models(dict(zip(model_list.targets, kept_models, strict=True)), model_list)

    def _get_model(self, logical_name: str) -> Model:
        return self.models[self.model_list[logical_name]]

    def _get_answers(self, question: str) -> np.ndarray:
        if question not in self._answers:
            self._answers[question] = self._names.match_patterns(self.forest.questions[question])
        return self._answers[question]

    def _find_tied_states(
        self, root: tuple[str, int], names: ModelNames, macros: Mapping[str | None, State]
    ) -> tuple[list[State], np.ndarray]:
        """Return the state of each leaf of a tree, and the index of each name's leaf."""
        if root not in self.forest.trees:
            raise VsrError(f"there is no tree for state {root[1]} of {root[0]}")
        states: list[State] = []
        leaves = np.empty(len(names), np.int64)
        for leaf, rows in find_leaves(self.forest.trees[root], self.forest.questions, names):
            if leaf not in macros:
                raise VsrError(f"the trees refer to the undefined state {leaf}")
            leaves[rows] = len(states)
            states.append(macros[leaf])
        return states, leaves

    def _find_parts(self, items: Sequence[ItemSet], kind: str) -> dict[Any, tuple[int, int]]:
        """Map each matching state or matrix to its model's name index and its state number."""
        locations: dict[Any, tuple[int, int]] = {}
        for item in reversed(items):  # On a tie, HHEd selects the last item written.
            if item.kind != kind:
                raise VsrError(f"the built-in HHEd takes only items of the kind {kind} here")
            for row in np.flatnonzero(self._names.match_patterns(item.patterns)).tolist():
                states, transitions = self._get_model(self._names.names[row])
                if kind == "transP":
                    locations.setdefault(transitions, (row, 0))
                for state_range in item.states:
                    for state_number in range(
                        max(state_range.start, 2), min(state_range.stop, len(states) + 2)
                    ):
                        locations.setdefault(states[state_number - 2], (row, state_number))
        if not locations:
            raise EmptyItemListError("No items match")
        return locations

    def _replace_parts(
        self,
        replacements: Mapping[Any, Any],
        locations: Mapping[Any, tuple[int, int]] | None = None,
    ) -> None:
        """Replace states or matrices.

        Until AU, an unnamed part belongs to one model, so `locations` avoids scanning every model.
        """
        owners = self.models
        if (
            locations
            and self._unnamed_parts_are_unshared
            and not any(part.name for part in locations)
        ):
            names = (self.model_list[self._names.names[row]] for row, _ in locations.values())
            owners = {name: self.models[name] for name in names}
        replaced = self._source.replace_models(owners).replace_parts(replacements).models
        self.models = {**self.models, **replaced}
