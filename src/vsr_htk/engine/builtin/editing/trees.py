"""Phonetic decision trees: their file format, and the lookup of model names' leaves."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vsr_htk.engine.builtin.editing.items import NameIndex, parse_items
from vsr_htk.htk.model_list import ModelNames
from vsr_htk.utils.errors import InputError, VsrError
from vsr_htk.utils.files import read_text

_QUESTION = re.compile(r"""\s*QS\s+(['"]?)(\S+?)\1\s*(\{[^}]*\})""")
_TREE = re.compile(r'\s*([^\s\[]+)\[([0-9]{1,6})\]\s*(?:"([^"\s]+)"|\{([^}]*)\})')
_BRANCH = r'(-[0-9]{1,9}|"[^"\s]+")'
_NODE = re.compile(rf"""(0|-[0-9]{{1,9}})\s+['"]?([^\s'"]+)['"]?\s+{_BRANCH}\s+{_BRANCH}""")
_CONTEXT_PATTERN = re.compile(r"([^*?+-]+)-\*|\*\+([^*?+-]+)")


class Split(NamedTuple):
    """Each branch is the index of a later split, or the name of a tied state."""

    question: str
    no: int | str
    yes: int | str


Tree = str | list[Split]
"""A tree with no split is the name of its only state."""


@dataclass
class Forest:
    questions: dict[str, tuple[str, ...]] = field(default_factory=dict)
    trees: dict[tuple[str, int], Tree] = field(default_factory=dict)
    """Keyed by phone and state number."""


def find_leaves(
    tree: Tree, questions: Mapping[str, Sequence[str]], names: ModelNames
) -> list[tuple[str, np.ndarray]]:
    """Return each leaf with the indices of the `names` that reach it."""
    name_indices = np.arange(len(names))
    if isinstance(tree, str):
        return [(tree, name_indices)]
    leaves, pending = [], {0: name_indices}
    for index, (question, no, yes) in enumerate(tree):
        node_indices = pending.pop(index)
        answered_yes = _match_names(names.select_rows(node_indices), questions[question])
        for branch, branch_indices in (
            (no, node_indices[~answered_yes]),
            (yes, node_indices[answered_yes]),
        ):
            if isinstance(branch, str):
                leaves.append((branch, branch_indices))
            else:
                pending[branch] = branch_indices
    return leaves


def _match_names(names: ModelNames, patterns: Sequence[str]) -> np.ndarray:
    """Return the mask of the `names` that match any pattern, by their contexts if possible."""
    matches = [_CONTEXT_PATTERN.fullmatch(pattern) for pattern in patterns]
    if not all(matches):
        return NameIndex(list(names)).match_patterns(patterns)
    is_listed = np.zeros((2, len(names.units)), bool)
    for match in filter(None, matches):
        if unit := names.unit_indices.get(match[1] or match[2]):
            is_listed[0 if match[1] else 1, unit] = True
    return is_listed[0, names.parts[:, 0]] | is_listed[1, names.parts[:, 2]]


def format_forest(forest: Forest) -> str:
    lines = []
    for name, patterns in forest.questions.items():
        quoted = ",".join(f'"{pattern}"' for pattern in reversed(patterns))
        lines.append(f"QS '{name}' {{ {quoted} }}")
    lines.append("")
    for (phone, state), tree in forest.trees.items():
        lines.append(f"{phone}[{state}]")
        if isinstance(tree, str):
            lines += [f'   "{tree}"', ""]
            continue
        lines.append("{")
        for index, (question, *branches) in enumerate(tree):
            no, yes = (
                f'"{branch}"' if isinstance(branch, str) else f"{-branch}   " for branch in branches
            )
            quoted = f"'{question}'"
            lines.append(f" {-index:3} {quoted:>24}  {no:>9}  {yes:>9} ")
        lines += ["}", ""]
    return "\n".join(lines) + "\n"


def read_forest(path: Path) -> Forest:
    text, forest, position = read_text(path).rstrip(), Forest(), 0
    while position < len(text):
        try:
            if match := _QUESTION.match(text, position):
                item_sets = parse_items(match[3])
                forest.questions[match[2]] = tuple(
                    pattern for item_set in item_sets for pattern in item_set.patterns
                )[::-1]
            elif match := _TREE.match(text, position):
                forest.trees[match[1], int(match[2])] = match[3] or _parse_splits(match[4], forest)
            else:
                raise VsrError("expected a question or a tree of states")
        except VsrError as error:
            line = text.count("\n", 0, len(text) - len(text[position:].lstrip())) + 1
            raise InputError(path, str(error), line) from error
        position = match.end()
    return forest


def _parse_splits(body: str, forest: Forest) -> list[Split]:
    splits: list[Split] = []
    pending = [0]
    for line in body.strip().split("\n"):
        match = _NODE.fullmatch(line.strip())
        if not match or -int(match[1]) != len(splits) or len(splits) not in pending:
            raise VsrError(f"this tree has a misplaced or malformed line: {line.strip()}")
        if match[2] not in forest.questions:
            raise VsrError(f"this tree uses the undefined question {match[2]}")
        pending.remove(len(splits))
        no, yes = (text[1:-1] if text[0] == '"' else -int(text) for text in match.group(3, 4))
        pending += [branch for branch in (no, yes) if isinstance(branch, int)]
        splits.append(Split(match[2], no, yes))
    if pending:
        raise VsrError("this tree has a branch to an undefined node")
    return splits
