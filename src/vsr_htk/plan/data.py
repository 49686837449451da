"""The utterances that a plan runs on, with the pronunciations chosen for them so far."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path

from vsr_htk.lang.contexts import Units
from vsr_htk.lang.silence import SIL
from vsr_htk.plan.decode_settings import Task
from vsr_htk.plan.lang import HtkUtterance, Lang

SEGMENTS = "segments"
"""The name of the subset in which each aligned training unit is an utterance of its own."""


class PlanData:
    def __init__(
        self,
        work_directory: Path,
        lang: Lang,
        utterances: Mapping[str, Sequence[HtkUtterance]],
        score_silence: bool = False,
    ) -> None:
        self.work_directory = work_directory
        self._lexicon = lang.lexicon
        self._unscored_words = lang.unscored_words
        self._utterances = {subset: list(members) for subset, members in utterances.items()}
        self._boundary_labels = [SIL] if score_silence else []
        # By subset too: under resubstitution, one name is in both train and test.
        self._pronunciation_indices: dict[tuple[str, str], list[int]] = {}
        self._edge_silences: dict[str, tuple[bool, bool]] = {}

    def replace_utterances(self, utterances: Mapping[str, Sequence[HtkUtterance]]) -> PlanData:
        """Return a copy that has `utterances` in the subsets that they name."""
        data = copy(self)
        data._utterances = self._utterances | {k: list(each) for k, each in utterances.items()}
        data._pronunciation_indices = dict(self._pronunciation_indices)
        data._edge_silences = dict(self._edge_silences)
        return data

    def get_utterances(self, subset: str) -> list[HtkUtterance]:
        """Return the utterances of `subset` that have a parameter file."""
        if subset == SEGMENTS:
            return [segment for segment, _ in self.get_segments()]
        return [each for each in self._utterances.get(subset, []) if each.frame_count]

    def get_segments(self) -> list[tuple[HtkUtterance, str]]:
        """Return each aligned training unit as a one-word utterance and its `FILE[FIRST,LAST]`."""
        return [
            (
                HtkUtterance(f"{utterance.name}_{index}", end - start, (name,)),
                f"{utterance.path}[{start},{end - 1}]",
            )
            for utterance in self.get_utterances("train")
            for index, (name, start, end, *_) in enumerate(utterance.segments)
            if start is not None and end is not None
        ]

    def get_pronunciations(self, subset: str, utterance: HtkUtterance) -> list[Units]:
        """Return each word's units: those that realignment chose, or else the first listed."""
        indices = self._pronunciation_indices.get((subset, utterance.name))
        return [
            self._lexicon[word][index]
            for word, index in zip(
                utterance.words, indices or [0] * len(utterance.words), strict=True
            )
            if word in self._lexicon
        ]

    def get_units(self, subset: str, utterance: HtkUtterance) -> list[str]:
        return [unit for word in self.get_pronunciations(subset, utterance) for unit in word]

    def count_training_units(self) -> Counter[str]:
        utterances = self.get_utterances("train")
        return Counter(unit for each in utterances for unit in self.get_units("train", each))

    def get_references(self, subset: str, task: Task) -> dict[str, list[str]]:
        """Return the reference of every utterance, with or without a parameter file."""
        utterances = self._utterances.get(subset, [])
        if task == "words":
            return {
                each.name: [word for word in each.words if word not in self._unscored_words]
                for each in utterances
            }
        boundary = self._boundary_labels
        return {
            each.name: [*boundary, *self.get_units(subset, each), *boundary] for each in utterances
        }

    def set_pronunciations(self, subset: str, name: str, indices: list[int]) -> None:
        self._pronunciation_indices[subset, name] = indices

    def get_edge_silences(self, utterance: HtkUtterance) -> tuple[bool, bool]:
        return self._edge_silences.get(utterance.name, utterance.edge_silences)

    def set_edge_silences(self, name: str, edge_silences: tuple[bool, bool]) -> None:
        self._edge_silences[name] = edge_silences

    def remove_training_utterance(self, utterance: HtkUtterance) -> None:
        self._utterances["train"].remove(utterance)
