"""The context questions of the decision trees that tie states."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vsr_htk.htk.strings import make_symbol
from vsr_htk.lang.silence import SIL
from vsr_htk.utils.errors import InputError

_QUESTION = re.compile(r"""QS\s+("[^"\n]+"|'[^'\n]+'|[^\s{]+)\s*\{([^{}]*)\}""", re.IGNORECASE)
# Question files are often the head of a whole tree script, whose other commands the plan writes.
_OTHER_LINE = re.compile(r"\s+|(?:#|//|(?:RO|TR|TB|AU|CO|ST|LS)\b).*")
_SAFE_NAME = re.compile(r"[A-Za-z][\w+-]{0,60}", re.ASCII)
_WILDCARD_PATTERN = re.compile(r"[\w*?]*", re.ASCII)


class Question(NamedTuple):
    name: str
    patterns: tuple[str, ...]
    """HHEd's patterns of model names, such as `aa-*` and `*+aa`."""


def build_questions(units: Sequence[str], classes: Mapping[str, Sequence[str]]) -> list[Question]:
    """Return the distinct questions about each unit, and each class restricted to `units`."""
    candidates = {
        name: [unit for unit in units if unit in group] for name, group in classes.items()
    }
    singles = {f"is_{unit}": [unit] for unit in (*units, SIL)}
    first_names: dict[tuple[str, ...], str] = {}
    for name, members in (singles | candidates).items():
        if members:
            first_names.setdefault(tuple(members), name)
    return [
        Question(f"{side}_{name}", tuple(map(pattern.format, members)))
        for members, name in first_names.items()
        for side, pattern in (("L", "{}-*"), ("R", "*+{}"))
    ]


def parse_questions(text: str, path: Path) -> tuple[Question, ...]:
    """Parse HHEd `QS` commands. A name that is repeated with other patterns gets a suffix."""
    questions: dict[str, tuple[str, ...]] = {}
    position = 0
    while position < len(text):
        if match := _QUESTION.match(text, position):
            name = match[1].strip("\"'")
            name = name if _SAFE_NAME.fullmatch(name) else make_symbol(name)
            patterns = tuple(each.strip("\"'") for each in re.findall(r"[^\s,()]+", match[2]))
            while questions.setdefault(name, patterns) != patterns:
                name += "_"
        elif not (match := _OTHER_LINE.match(text, position)):
            line_number = text.count("\n", 0, position) + 1
            raise InputError(path, 'expected a line such as QS "L_Stop" { p-*,b-* }', line_number)
        position = match.end()
    if not questions:
        raise InputError(path, 'has no line such as QS "L_Stop" { p-*,b-* }')
    return tuple(Question(*item) for item in questions.items())


def convert_questions(
    questions: Sequence[Question], symbol_by_name: Mapping[str, str], path: Path
) -> list[Question]:
    """Replace the user's unit names by HTK symbols, and drop the patterns of other units."""

    def convert_pattern(pattern: str) -> str | None:
        parts = re.split(r"([-+])", pattern)
        for index in range(0, len(parts), 2):
            if symbol := symbol_by_name.get(parts[index]) or symbol_by_name.get(
                parts[index].lower()
            ):
                parts[index] = symbol
            elif not (set(parts[index]) & set("*?") and _WILDCARD_PATTERN.fullmatch(parts[index])):
                return None
        return "".join(parts)

    converted = [
        Question(name, symbols)
        for name, patterns in questions
        if (symbols := tuple(dict.fromkeys(filter(None, map(convert_pattern, patterns)))))
    ]
    named_symbols = {s for _, patterns in converted for s in re.findall(r"\w+", " ".join(patterns))}
    if not named_symbols - {SIL}:
        examples = ", ".join(list(symbol_by_name)[:5])
        raise InputError(path, f"asks about none of the modelled units, such as {examples}")
    return converted
