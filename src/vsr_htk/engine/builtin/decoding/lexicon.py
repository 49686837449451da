"""A dictionary and its context-dependent models, as the arrays that network expansion reads."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from vsr_htk.engine.builtin.decoding.word_models import LexiconTables
from vsr_htk.htk.dictionary import Pronunciation
from vsr_htk.htk.model_list import NameMap
from vsr_htk.utils.errors import VsrError

ContextMode = Literal["none", "word-internal", "cross-word"]


class Lexicon:
    def __init__(
        self,
        dictionary: Iterable[Pronunciation],
        model_indices: NameMap[int],
        mode: ContextMode,
        *,
        monophone_fallback: bool = False,
    ) -> None:
        """`monophone_fallback` substitutes the monophone for a missing context-dependent model."""
        self.entries = list(dictionary)
        self.mode = mode
        self._entry_indices: dict[str, list[int]] = {}
        for index, entry in enumerate(self.entries):
            self._entry_indices.setdefault(entry.word, []).append(index)
        sequence = [phone for entry in self.entries for phone in entry.models]
        distinct_phones = dict.fromkeys(sequence)

        units, parts = model_indices.names.units, model_indices.names.parts
        has_context = (parts[:, 0] + parts[:, 2] > 0) & (mode != "none")
        is_centre, is_context = np.zeros((2, len(units)), bool)
        is_centre[parts[has_context, 1]] = is_context[parts[has_context]] = True
        dependent_phones = {units[index] for index in np.flatnonzero(is_centre).tolist()}
        # Any other phone, such as sp, is context-free: cross-word contexts skip over it.
        contexts = {
            units[index] for index in np.flatnonzero(is_context).tolist()
        } & distinct_phones.keys()
        self.phones = ["", *sorted(contexts), *sorted(distinct_phones.keys() - contexts)]
        indices = {phone: index for index, phone in enumerate(self.phones)}
        context_count = len(contexts) + 1

        offsets = np.cumsum([0, *(len(entry.models) for entry in self.entries)])
        phones = np.fromiter(map(indices.__getitem__, sequence), np.int32)
        unit_phones = np.array([indices.get(unit, context_count) for unit in units], np.int32)
        context_order = sorted(
            filter(contexts.__contains__, distinct_phones), key=dependent_phones.__contains__
        )
        self.tables = LexiconTables(
            offsets,
            *_find_contexts(phones, offsets, context_count, mode == "cross-word"),
            np.array([model_indices.get(phone, -1) for phone in self.phones], np.int32),
            np.array([phone in dependent_phones for phone in self.phones]),
            *_tabulate_models(unit_phones[parts], model_indices.target_indices, context_count),
            np.array([indices[phone] for phone in context_order], np.int32),
            monophone_fallback,
        )

    def list_pronunciations(self, words: Sequence[str | None]) -> tuple[np.ndarray, np.ndarray]:
        """Return offsets, and the concatenated entry indices of `words`, with -1 for a None."""
        offsets, entries = [0], []
        for word in words:
            if word and word not in self._entry_indices:
                raise VsrError(f"the word {word} is not in the dictionary")
            entries += self._entry_indices[word] if word else [-1]
            offsets.append(len(entries))
        return np.array(offsets, np.int32), np.array(entries, np.int32)


def _find_contexts(
    phones: np.ndarray, offsets: np.ndarray, context_count: int, is_cross_word: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return `LexiconTables.triphones` and `LexiconTables.boundaries`."""
    entries = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    positions = np.flatnonzero(phones < context_count)
    is_pair = np.diff(entries[positions]) == 0
    boundaries = np.full((len(offsets) - 1, 2), -1, np.int32)
    if is_cross_word:
        for side, border in enumerate((0, len(is_pair))):
            outermost = positions[~np.insert(is_pair, border, False)[: len(positions)]]
            boundaries[entries[outermost], side] = outermost
    else:
        is_pair &= np.diff(positions) == 1  # Within a word, a context-free phone is a boundary.
    before, after = positions[:-1][is_pair], positions[1:][is_pair]
    triphones = np.zeros((len(phones), 3), np.int32)
    triphones[after, 0], triphones[:, 1], triphones[before, 2] = (
        phones[before],
        phones,
        phones[after],
    )
    return triphones, boundaries


def _tabulate_models(
    triphones: np.ndarray, model_indices: np.ndarray, context_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `LexiconTables.pair_rows` and `LexiconTables.models`. Row 0 has no models."""
    is_used = np.logical_and.reduce(context_count > triphones.T)
    left, centre, right = triphones[is_used].T
    pair_rows = np.zeros((context_count, context_count), np.int32)
    pair_rows[left, centre] = 1
    pair_rows *= np.cumsum(pair_rows, dtype=np.int32).reshape(pair_rows.shape)
    models = np.full((pair_rows.max() + 1, context_count), -1, np.int32)
    models[pair_rows[left, centre], right] = model_indices[is_used]
    return pair_rows, models
