"""HParse's grammar notation: parsing, renaming of words, and compilation to a word network."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vsr_htk.htk.network import Arc, Network
from vsr_htk.htk.strings import make_symbol
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text

MAX_BYTES = 4_000_000
MAX_EXPANDED_SIZE = 200_000
"""The maximum count of words and bracketed groups after all variables are expanded."""
MAX_DEPTH = 100
"""The maximum nesting depth of brackets and variables."""

_METACHARACTERS = r"{}\[\]<>|=$();\\/*%"
_NAME = rf"(?:\\\S|[^\s{_METACHARACTERS}])+"
_TOKEN = re.compile(
    rf"(?P<space>\s+|/\*.*?\*/)|\$(?P<variable>{_NAME})|(?P<word>{_NAME})(?:%(?:%|{_NAME}))?"
    r"|(?P<punctuation><<|/\*|.)",
    re.DOTALL,
)
_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_END_OF_FILE = "the end of the file"


class _Term(NamedTuple):
    kind: str
    """One of "word", "variable" and the opening brackets."""
    name: str
    line: int
    alternatives: tuple[tuple[_Term, ...], ...] = ()
    size: int = 1
    depth: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Grammar:
    root: _Term

    @property
    def words(self) -> dict[str, int]:
        """Each word that is reachable from the root, with the number of a line that contains it."""
        words: dict[str, int] = {}
        for term in _walk_terms(self.root, set()):
            if term.kind == "word":
                words.setdefault(term.name, term.line)
        return words

    def format(self, rename: Callable[[str], str] = str) -> str:
        """Return the grammar in HParse's notation, with `rename` applied to each word."""
        lines = [
            f"${make_symbol(term.name)} = {_format_alternatives(term, rename)};"
            for term in _walk_terms(self.root, set())
            if term.kind == "variable"
        ]
        return "\n".join([*lines, _format_term(self.root, rename)]) + "\n"

    def network(self) -> Network:
        """Compile the grammar to a word network that has no cycle of null nodes."""
        builder = _NetworkBuilder()
        start_node = builder.add_node()
        body = builder.build_term(self.root)
        end_node = builder.add_node()
        builder.arcs += [(start_node, body.entry), (body.exit, end_node)]
        if body.is_optional:
            builder.arcs.append((start_node, end_node))
        return Network(
            tuple(builder.words), tuple(Arc(*arc) for arc in dict.fromkeys(builder.arcs))
        )


def read_grammar(path: Path) -> Grammar:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(path, f"is larger than the limit of {MAX_BYTES:,} bytes for a grammar")
    return parse_grammar(read_text(path), path)


def parse_grammar(text: str, source: Path | str) -> Grammar:
    """Parse a grammar in HParse's notation. `source` identifies `text` in error messages."""
    return Grammar(_Parser(text, source).parse_grammar())


def _walk_terms(term: _Term, visited_variables: set[str]) -> Iterator[_Term]:
    """Yield the terms in post-order, visiting each variable once."""
    if term.kind == "variable":
        if term.name in visited_variables:
            return
        visited_variables.add(term.name)
    for sequence in term.alternatives:
        for child in sequence:
            yield from _walk_terms(child, visited_variables)
    yield term


def _format_term(term: _Term, rename: Callable[[str], str]) -> str:
    if term.kind == "word":
        return re.sub(f"[{_METACHARACTERS}]", r"\\\g<0>", rename(term.name))
    if term.kind == "variable":
        return f"${make_symbol(term.name)}"
    return f"{term.kind} {_format_alternatives(term, rename)} {_CLOSING_BRACKETS[term.kind]}"


def _format_alternatives(term: _Term, rename: Callable[[str], str]) -> str:
    return " | ".join(
        " ".join([_format_term(t, rename) for t in terms]) for terms in term.alternatives
    )


class _Parser:
    def __init__(self, text: str, source: Path | str) -> None:
        self.source = source
        self.variables: dict[str, _Term] = {}
        self.tokens = self.tokenise(text)
        self.advance_token()

    def tokenise(self, text: str) -> Iterator[tuple[str, str, int]]:
        """Yield (kind, text, line number) for each token, and then the end-of-file token."""
        line = last_token_line = 1
        for match in _TOKEN.finditer(text):
            kind = match.lastgroup or "space"
            if kind == "space":
                line += match[0].count("\n")
                continue
            last_token_line = line
            yield (
                match[0] if kind == "punctuation" else kind,
                re.sub(r"\\(.)", r"\1", match[kind]),
                line,
            )
        yield _END_OF_FILE, _END_OF_FILE, last_token_line

    def advance_token(self) -> None:
        self.kind, self.text, self.line = next(self.tokens)
        if self.kind == "<<":
            raise self.make_error("the context-dependent loop << >> is not supported")
        if self.kind == "/*":
            raise self.make_error("this comment is never closed with */")

    def make_error(self, cause: str) -> InputError:
        return InputError(self.source, cause, self.line)

    def make_syntax_error(self, expected: str) -> InputError:
        actual = {_END_OF_FILE: _END_OF_FILE, "variable": f"${self.text}"}.get(
            self.kind, f"'{self.text}'"
        )
        hint = "; does the definition before it end with ';'?" if self.kind == "=" else ""
        return self.make_error(f"expected {expected} but found {actual}{hint}")

    def consume_token(self, punctuation: str, expected: str) -> None:
        if self.kind != punctuation:
            raise self.make_syntax_error(expected)
        self.advance_token()

    def parse_grammar(self) -> _Term:
        while self.kind == "variable":
            name, line = self.text, self.line
            if name in self.variables:
                raise self.make_error(f"${name} is defined twice")
            self.advance_token()
            self.consume_token("=", f"'=' after ${name}, or '(' before it,")
            self.variables[name] = self.parse_group("variable", name, line, 1)
            self.consume_token(";", f"';' to end the definition of ${name}")
        if self.kind != "(":
            raise self.make_syntax_error("a definition such as $a = b | c; or the sentence in ( )")
        root = self.parse_term(0)
        if self.kind != _END_OF_FILE:
            raise self.make_syntax_error("nothing after the sentence's closing ')'")
        return root

    def parse_term(self, nesting_level: int) -> _Term:
        kind, name, line = self.kind, self.text, self.line
        self.advance_token()
        if kind == "word":
            return _Term(kind, name, line)
        if kind in _CLOSING_BRACKETS:
            group = self.parse_group(kind, "", line, nesting_level + 1)
            self.consume_token(
                _CLOSING_BRACKETS[kind],
                f"'{_CLOSING_BRACKETS[kind]}' to close the '{kind}' of line {line}",
            )
            return group
        if self.kind == "=":
            raise self.make_syntax_error("a word")
        if name not in self.variables:
            raise InputError(self.source, f"${name} is used before it is defined", line)
        return self.variables[name]

    def parse_group(self, kind: str, name: str, line: int, nesting_level: int) -> _Term:
        alternatives: list[list[_Term]] = [[]]
        size, depth = 1, 1
        while True:
            if max(nesting_level, depth) > MAX_DEPTH:
                raise self.make_error(f"brackets and variables nest more than {MAX_DEPTH} deep")
            if size > MAX_EXPANDED_SIZE:
                raise self.make_error(
                    f"expands to more than the limit of {MAX_EXPANDED_SIZE:,} words and brackets"
                )
            if self.kind in ("word", "variable", *_CLOSING_BRACKETS):
                alternatives[-1].append(term := self.parse_term(nesting_level))
                size, depth = size + term.size, max(depth, term.depth + 1)
            elif not alternatives[-1]:
                raise self.make_syntax_error("a word")
            elif self.kind == "|":
                alternatives.append([])
                self.advance_token()
            else:
                return _Term(kind, name, line, tuple(map(tuple, alternatives)), size, depth)


class _Subnetwork(NamedTuple):
    """A subnetwork in which every path contains a word, so no cycle has only null nodes."""

    entry: int
    exit: int
    is_optional: bool
    """Whether it may be skipped. The enclosing subnetwork adds the bypass arc."""


class _NetworkBuilder:
    def __init__(self) -> None:
        self.words: list[str | None] = []
        self.arcs: list[tuple[int, int]] = []

    def add_node(self, word: str | None = None) -> int:
        self.words.append(word)
        return len(self.words) - 1

    def build_term(self, term: _Term) -> _Subnetwork:
        if term.kind == "word":
            node = self.add_node(term.name)
            return _Subnetwork(node, node, False)
        subnetwork = self.build_alternation(
            [self.build_sequence(terms) for terms in term.alternatives]
        )
        if term.kind in ("{", "<"):
            self.arcs.append((subnetwork.exit, subnetwork.entry))
        return subnetwork._replace(is_optional=subnetwork.is_optional or term.kind in ("{", "["))

    def build_alternation(self, subnetworks: list[_Subnetwork]) -> _Subnetwork:
        return _Subnetwork(
            self.add_fork([subnetwork.entry for subnetwork in subnetworks]),
            self.add_join([subnetwork.exit for subnetwork in subnetworks]),
            any(subnetwork.is_optional for subnetwork in subnetworks),
        )

    def build_sequence(self, terms: tuple[_Term, ...]) -> _Subnetwork:
        left = self.build_term(terms[0])
        for term in terms[1:]:
            right = self.build_term(term)
            self.arcs.append((left.exit, right.entry))
            left = _Subnetwork(
                self.add_fork([left.entry, right.entry]) if left.is_optional else left.entry,
                self.add_join([left.exit, right.exit]) if right.is_optional else right.exit,
                left.is_optional and right.is_optional,
            )
        return left

    def add_fork(self, targets: list[int]) -> int:
        if len(targets) == 1:
            return targets[0]
        node = self.add_node()
        self.arcs += [(node, target) for target in targets]
        return node

    def add_join(self, sources: list[int]) -> int:
        if len(sources) == 1:
            return sources[0]
        node = self.add_node()
        self.arcs += [(source, node) for source in sources]
        return node
