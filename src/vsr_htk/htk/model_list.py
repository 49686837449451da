"""HMM lists, held as arrays: a loop of 150 phones needs 3.4 million logical triphones."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, count
from operator import methodcaller
from pathlib import Path

import numpy as np

from vsr_htk.htk.model_types import HASH_BUCKET_COUNT, HASH_MULTIPLIER, compute_name_hash
from vsr_htk.htk.strings import split_fields
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text

_NAME = re.compile(r"(?:([^-]+)-)?(.[^+]*(?:\+\Z)?)(?:\+(.+))?", re.DOTALL)
_LINE_BLOCK = re.compile(r".{1,1000000}[^\n]*\n?", re.DOTALL)
_BLOCK_LENGTH = 1 << 16
_UNIT_BITS = 21


class ModelNames:
    """A sequence of distinct names of the form `left-centre+right`, with optional contexts."""

    def __init__(self, units: Sequence[str], parts: np.ndarray) -> None:
        """`parts` has shape (name_count, 3) and indexes `units`. Unit 0 is "": no context."""
        self.units, self.parts = units, parts
        self._rows: dict[str, int] = {}

    @classmethod
    def parse(cls, names: Iterable[str]) -> ModelNames:
        unit_indices = defaultdict(count(1).__next__, {"": 0})
        units = chain.from_iterable(map(methodcaller("groups", ""), map(_NAME.fullmatch, names)))
        parts = np.fromiter(map(unit_indices.__getitem__, units), np.int32).reshape(-1, 3)
        return cls(list(unit_indices), parts)

    def __len__(self) -> int:
        return len(self.parts)

    def __iter__(self) -> Iterator[str]:
        left_texts, centre_texts, right_texts = (np.array(row, object) for row in self._affixes)
        for start in range(0, len(self), _BLOCK_LENGTH):
            left, centre, right = self.parts[start : start + _BLOCK_LENGTH].T
            yield from (left_texts[left] + centre_texts[centre] + right_texts[right]).tolist()

    def select_rows(self, rows: np.ndarray | Sequence[int]) -> ModelNames:
        return ModelNames(self.units, self.parts[rows])

    def find_row(self, name: str) -> int:
        """Return the index of `name`, or -1."""
        if name not in self._rows:
            if len(self) <= _BLOCK_LENGTH and not self._rows:
                self._rows = dict(zip(self, count()))
                return self._rows.get(name, -1)
            is_absent = len(self) <= _BLOCK_LENGTH or not name
            self._rows[name] = -1 if is_absent else int(self.find_rows(self.parse([name]))[0])
        return self._rows[name]

    def find_rows(self, names: ModelNames) -> np.ndarray:
        """Return the index of each of `names`, or -1."""
        units = np.array([self.unit_indices.get(unit, len(self.units)) for unit in names.units])
        keys = _compute_keys(units.astype(np.int32)[names.parts])
        sorted_keys, rows = self._sorted_keys
        positions = np.searchsorted(sorted_keys, keys).clip(max=len(self) - 1)
        return np.where(sorted_keys[positions] == keys, rows[positions], -1)

    def compute_htk_order(self) -> np.ndarray:
        """Return the rows in the order of HTK's hash table: the later of two equal hashes first."""
        hashes = np.zeros(len(self), np.uint32)
        for texts, column in zip(self._affixes, self.parts.T, strict=True):
            factors = [pow(HASH_MULTIPLIER, len(text.encode()), 1 << 32) for text in texts]
            hashes *= np.array(factors, np.uint32)[column]
            hashes += np.array([compute_name_hash(text) for text in texts], np.uint32)[column]
        ranks = (hashes % HASH_BUCKET_COUNT).astype(np.int64) << 32
        return np.argsort(ranks - np.arange(len(self)))

    @cached_property
    def unit_indices(self) -> dict[str, int]:
        return dict(zip(self.units, count()))

    @cached_property
    def _affixes(self) -> list[list[str]]:
        """The text that each unit contributes as left context, centre and right context."""
        return [
            [unit and template % unit for unit in self.units] for template in ("%s-", "%s", "+%s")
        ]

    @cached_property
    def _sorted_keys(self) -> tuple[np.ndarray, np.ndarray]:
        keys = _compute_keys(self.parts)
        rows = np.argsort(keys).astype(np.int32)
        return keys[rows], rows


class NameMap[Value](Mapping[str, Value]):
    """A read-only mapping from name `i` of `names` to `targets[target_indices[i]]`."""

    def __init__(
        self, names: ModelNames, target_indices: np.ndarray, targets: Sequence[Value]
    ) -> None:
        self.names, self.target_indices, self.targets = names, target_indices, targets

    def __getitem__(self, name: str) -> Value:
        if (row := self.names.find_row(name)) < 0:
            raise KeyError(name)
        return self.targets[self.target_indices.item(row)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


class ModelList(NameMap[str]):
    """The physical model name of each logical model name."""

    def __init__(
        self, names: ModelNames, target_indices: np.ndarray, physical_names: ModelNames
    ) -> None:
        """`physical_names` are in order of first occurrence."""
        self.names, self.target_indices, self.physical_names = names, target_indices, physical_names

    @cached_property
    def targets(self) -> Sequence[str]:  # type: ignore[override]
        return list(self.physical_names)

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, str]) -> ModelList:
        return mapping if isinstance(mapping, ModelList) else _build_list(mapping.items())

    def format_text(self) -> bytes:
        """Return the content of the list's file."""
        blocks = []
        for start in range(0, len(self), _BLOCK_LENGTH):
            rows = np.arange(start, min(start + _BLOCK_LENGTH, len(self)))
            physical = map(self.targets.__getitem__, self.target_indices[rows].tolist())
            pairs = zip(self.names.select_rows(rows), physical, strict=True)
            blocks.append(
                "".join([f"{a}\n" if a == b else f"{a} {b}\n" for a, b in pairs]).encode()
            )
        return b"".join(blocks)


def read_model_list(path: Path) -> ModelList:
    model_list = _build_list(fields for _, fields in _read_lines(path))
    keys = np.sort(_compute_keys(model_list.names.parts))
    if (keys[1:] == keys[:-1]).any():
        first_lines: dict[str, int] = {}
        for line_number, (name, *_) in _read_lines(path):
            if first_lines.setdefault(name, line_number) != line_number:
                raise InputError(path, f"lists {name} twice", line_number)
    return model_list


def rank_first_occurrences(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct `keys` in order. Return their first rows, and each key's number."""
    _, first_rows, classes = np.unique(keys, return_index=True, return_inverse=True)
    is_first = np.zeros(len(keys), bool)
    is_first[first_rows] = True
    return np.flatnonzero(is_first), (np.cumsum(is_first, dtype=np.int32) - 1)[first_rows][classes]


def _read_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    text = read_text(path)
    split = split_fields if any(character in text for character in "\"'\\") else str.split
    blocks = (block[0].removesuffix("\n").split("\n") for block in _LINE_BLOCK.finditer(text))
    for line_number, fields in enumerate(map(split, chain.from_iterable(blocks)), 1):
        if len(fields) > 2:
            raise InputError(
                path, f"expected LOGICAL [PHYSICAL] but found {len(fields)} names", line_number
            )
        if fields:
            yield line_number, fields


def _build_list(rows: Iterable[Sequence[str]]) -> ModelList:
    """Each of `rows` is a logical name, and optionally its physical name."""
    explicit_names: dict[str, int] = defaultdict(count().__next__)
    explicit_indices = array("i")

    def iterate_names() -> Iterator[str]:
        for row in rows:
            explicit_indices.append(explicit_names[row[1]] if len(row) > 1 else -1)
            yield row[0]
        yield from explicit_names

    names = ModelNames.parse(iterate_names())
    indices = np.array(explicit_indices, np.int32)
    logical_names = ModelNames(names.units, names.parts[: len(indices)])
    own_rows = np.arange(len(indices), dtype=np.int32)
    if not explicit_names:
        return ModelList(logical_names, own_rows, logical_names)
    physical_rows = np.where(indices < 0, own_rows, len(indices) + indices)
    first_rows, ranks = rank_first_occurrences(_compute_keys(names.parts)[physical_rows])
    return ModelList(logical_names, ranks, names.select_rows(physical_rows[first_rows]))


def _compute_keys(parts: np.ndarray) -> np.ndarray:
    left, centre, right = parts.T
    return (left.astype(np.int64) << _UNIT_BITS | centre) << _UNIT_BITS | right
