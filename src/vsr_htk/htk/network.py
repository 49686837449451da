"""Word networks, and their files in HTK's standard lattice format (SLF)."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vsr_htk.htk.strings import quote_name, split_fields
from vsr_htk.utils.errors import InputError, VsrError
from vsr_htk.utils.files import read_text, write_atomic

_NULL_WORD = "!NULL"
_FIELD = re.compile(r"""(\w+)=("(?:\\.|[^"\\])*"|\S+)""")
_FIELD_ABBREVIATIONS = {
    "NODES": "N",
    "LINKS": "L",
    "WORD": "W",
    "START": "S",
    "END": "E",
    "language": "l",
}
# The fields of a lattice that do not affect decoding with it as a network.
_IGNORED_FIELDS = {
    *("VERSION", "V", "UTTERANCE", "U", "lmname", "vocab", "hmms"),
    *("lmscale", "wdpenalty", "acscale", "prscale", "tscale"),
    *("time", "t", "var", "v", "s", "div", "d", "acoustic", "a", "r"),
}
# A run of arc lines as HBuild and `format_network` write them, or else any one line.
_LINES = re.compile(
    r"(?P<arcs>(?:J=[0-9]++ ++S=[0-9]{1,9}+ ++E=[0-9]{1,9}+ ++l=-?[0-9]{1,30}+\.[0-9]++ *+\n)++)"
    r"|.*\n"
)
_ARC_DTYPE = np.dtype([("start", np.int32), ("end", np.int32), ("score", np.float64)])


class Arc(NamedTuple):
    start: int
    end: int
    score: float = 0.0
    """The natural log of the language model's probability."""


class ArcTable(Sequence[Arc]):
    """Arcs in an array with the fields of `Arc`: a bigram can have millions."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows

    @cached_property
    def columns(self) -> tuple[np.ndarray, ...]:
        return tuple(self.rows[field].copy() for field in Arc._fields)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        rows = self.rows[index]
        return ArcTable(rows) if isinstance(index, slice) else Arc(*rows.item())

    def __iter__(self) -> Iterator[Arc]:
        return map(Arc._make, self.rows.tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))


@dataclass(frozen=True)
class Network:
    """A word network. Exactly one node has no incoming arc, and exactly one no outgoing arc."""

    words: tuple[str | None, ...]
    """The word at each node; None marks a null node, which only joins arcs."""
    arcs: Sequence[Arc]

    @cached_property
    def arc_table(self) -> ArcTable:
        if isinstance(self.arcs, ArcTable):
            return self.arcs
        return ArcTable(np.fromiter(self.arcs, _ARC_DTYPE, len(self.arcs)))

    @classmethod
    def from_word_sequence(cls, words: Iterable[str]) -> Network:
        """Return the linear network that accepts only the sequence `words`."""
        nodes = tuple(words) or (None,)
        return cls(nodes, tuple(Arc(node, node + 1) for node in range(len(nodes) - 1)))

    def find_terminal_nodes(self) -> tuple[int, int]:
        """Return the indices of the start node and the end node."""
        starts, ends, _ = self.arc_table.columns
        start_nodes, end_nodes = (
            np.flatnonzero(np.bincount(nodes, minlength=len(self.words)) == 0).tolist()
            for nodes in (ends, starts)
        )
        if len(start_nodes) != 1 or len(end_nodes) != 1:
            raise VsrError(
                f"a network needs one start and one end node, "
                f"not {len(start_nodes)} and {len(end_nodes)}"
            )
        return start_nodes.pop(), end_nodes.pop()


def format_network(network: Network) -> str:
    has_scores = any(arc.score for arc in network.arcs)
    lines = ["VERSION=1.0", f"N={len(network.words)} L={len(network.arcs)}"]
    lines += [
        f"I={node} W={quote_name(word or _NULL_WORD)}" for node, word in enumerate(network.words)
    ]
    lines += [
        f"J={arc_index} S={start} E={end}" + (f" l={score:.6f}" if has_scores else "")
        for arc_index, (start, end, score) in enumerate(network.arcs)
    ]
    return "\n".join(lines) + "\n"


def write_network(path: Path, network: Network) -> None:
    write_atomic(path, format_network(network))


def read_network(path: Path) -> Network:
    return parse_network(read_text(path), path)


def parse_network(text: str, path: Path) -> Network:
    """Parse SLF `text`. A word on an arc becomes a new node. Errors name `path`."""
    header: dict[str, str] = {}
    words: dict[int, str | None] = {}
    arc_words: dict[int, str] = {}
    arcs: list[Arc] = []
    arc_blocks, block_arc_count, line_number = [], 0, 0
    for match in _LINES.finditer(text + "\n"):
        line = match[0]
        line_number += line.count("\n")
        if match.lastgroup:
            numbers = StringIO(line.encode().translate(None, b"JSEl=").decode())
            block = np.loadtxt(numbers, _ARC_DTYPE, usecols=(1, 2, 3), ndmin=1)
            arc_blocks += [np.array(arcs, _ARC_DTYPE), block]
            block_arc_count += len(arcs) + len(block)
            arcs.clear()
            continue
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        fields = {_FIELD_ABBREVIATIONS.get(key, key): value for key, value in _FIELD.findall(line)}
        word = "".join(split_fields(fields.get("W", _NULL_WORD)))
        try:
            if "J" in fields:
                if word != _NULL_WORD:
                    arc_words[block_arc_count + len(arcs)] = word
                arcs.append(_parse_arc(fields))
            elif "I" in fields:
                _check_fields(fields, {"I", "W"})
                words[int(fields["I"])] = None if word == _NULL_WORD else word
            else:
                _check_fields(fields, {"N", "L", "base"})
                header |= fields
        except (KeyError, OverflowError, ValueError) as error:
            raise InputError(path, "is not a valid SLF line", line_number) from error
        except VsrError as error:
            raise InputError(path, str(error), line_number) from error
    rows = np.concatenate([*arc_blocks, np.array(arcs, _ARC_DTYPE)])
    try:
        return _assemble_network(header, words, rows, arc_words)
    except VsrError as error:
        raise InputError(path, str(error)) from error


def _assemble_network(
    header: dict[str, str],
    words: dict[int, str | None],
    rows: np.ndarray,
    arc_words: dict[int, str],
) -> Network:
    if (header.get("N"), header.get("L")) != (str(len(words)), str(len(rows))):
        raise VsrError(f"its {len(words)} nodes and {len(rows)} arcs do not match N= and L=")
    nodes = np.concatenate([rows["start"], rows["end"]])
    if words.keys() != set(range(len(words))) or ((nodes < 0) | (nodes >= len(words))).any():
        raise VsrError(f"node indices in I=, S= and E= must be 0 to {len(words) - 1}")
    if "base" in header:
        rows["score"] = _convert_scores(rows["score"], header["base"])
    new_rows = rows[list(arc_words)]
    if any(words[end] for end in new_rows["end"].tolist()):
        raise VsrError("has a word both on an arc and on its end node")
    rows["end"][list(arc_words)] = new_rows["start"] = len(words) + np.arange(len(arc_words))
    new_rows["score"] = 0
    network = Network(
        (*map(words.get, range(len(words))), *arc_words.values()),
        ArcTable(np.concatenate([rows, new_rows])),
    )
    network.find_terminal_nodes()
    _check_null_cycles(network)
    return network


def _convert_scores(scores: np.ndarray, base: str) -> np.ndarray:
    """Return natural logs. With `base` 0, `scores` are probabilities, and 0 is an absent score."""
    try:
        if float(base) == 0 and scores.min(initial=0) >= 0:
            return np.log(np.where(scores > 0, scores, 1))
        if 1 < float(base) < math.inf:
            return scores * math.log(float(base))
    except ValueError:
        pass
    raise VsrError(f"base={base} must exceed 1, or be 0 with probabilities in l=")


def _check_null_cycles(network: Network) -> None:
    starts, ends, _ = network.arc_table.columns
    is_null = np.array([not word for word in network.words])
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for start, end, _ in network.arc_table.rows[is_null[starts] & is_null[ends]].tolist():
        sorter.add(end, start)
    try:
        sorter.prepare()
    except CycleError as error:
        raise VsrError(f"the null node I={error.args[1][0]} is on a loop with no word") from None


def _parse_arc(fields: dict[str, str]) -> Arc:
    _check_fields(fields, {"J", "S", "E", "l", "W"})
    if not math.isfinite(score := float(fields.get("l", 0))):
        raise ValueError(score)
    return Arc(np.int32(fields["S"]).item(), np.int32(fields["E"]).item(), score)


def _check_fields(fields: dict[str, str], allowed_names: set[str]) -> None:
    if not fields:
        raise ValueError("no fields")
    if unknown_names := fields.keys() - allowed_names - _IGNORED_FIELDS:
        raise VsrError(f"the field {min(unknown_names)}= is not supported here")
