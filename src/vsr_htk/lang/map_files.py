"""Load a published viseme map by name, or a user's map from a file."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import yaml

from vsr_htk.lang.published_maps import load_published_maps
from vsr_htk.lang.viseme_map import VisemeMap
from vsr_htk.utils.errors import InputError, UsageError, VsrError
from vsr_htk.utils.files import read_text
from vsr_htk.utils.messages import find_closest_match
from vsr_htk.utils.tables import Row, Table, find_table, read_rows

_CLASS_HEADING = re.compile(r"(viseme|class|group)(e?s)?([ _](name|class|group))?", re.IGNORECASE)
_PHONEMES_HEADING = re.compile(r"(member[ _])?phone(me)?s?|members", re.IGNORECASE)
_PHONEME = re.compile(r"[^\s,;|/\[\]]+")
_DEFAULT_HEADER = Row(0, ["class", "phonemes"])

_Entries = Iterator[tuple[str, str]]
"""Pairs of a class label and the text that lists its phonemes."""


def load_map(name: str | Path) -> VisemeMap:
    """Return the published map called `name`, or else read the file at that path."""
    maps = load_published_maps()
    if isinstance(name, str) and name.lower() in maps:
        return maps[name.lower()]
    path = Path(name)
    if not path.exists():
        suggestion = find_closest_match(path.name, maps)
        hint = f"did you mean {suggestion}?" if suggestion else f"valid names: {', '.join(maps)}"
        raise UsageError(f"{name} is neither a file nor a published viseme map; {hint}")
    is_yaml = path.suffix.lower() in (".json", ".yaml", ".yml")
    classes: dict[str, tuple[str, ...]] = {}
    spellings: dict[str, str] = {}
    for label, members in _read_yaml_entries(path) if is_yaml else _read_table_entries(path):
        if phonemes := _PHONEME.findall(unicodedata.normalize("NFC", members)):
            # `Lips` and `lips` are one class, but a letter or a phoneme, such as S, keeps its case.
            if len(label) > 1 and label not in phonemes:
                key = unicodedata.normalize("NFC", " ".join(label.split())).casefold()
                label = spellings.setdefault(key, label)
            classes[label] = (*classes.get(label, ()), *phonemes)
    if not classes:
        raise InputError(path, "contains no viseme class; write one per line, as in `lips: p b m`")
    try:
        return VisemeMap(path.stem, classes, source=path.name)
    except VsrError as error:
        raise InputError(path, str(error)) from error


def _read_yaml_entries(path: Path) -> _Entries:
    """Read YAML or JSON as a node tree, which keeps duplicate keys, and /y/ and /n/ as strings."""
    try:
        node = yaml.compose(read_text(path).expandtabs(), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(path, f"is not valid JSON or YAML ({error})") from error
    if isinstance(node, yaml.MappingNode):
        node = next((value for key, value in node.value if key.value == "classes"), node)
    if not isinstance(node, yaml.MappingNode):
        raise InputError(path, "must give a list of phonemes for each class name")
    for key, value in node.value:
        members = value.value if isinstance(value, yaml.SequenceNode) else [value]
        if not all(isinstance(item, yaml.ScalarNode) for item in [key, *members]):
            raise InputError(path, "expected a class and its phonemes", key.start_mark.line + 1)
        yield key.value, " ".join(item.value for item in members)


def _read_table_entries(path: Path) -> _Entries:
    rows = [_split_class_label(row) for row in read_rows(path) if not row.is_comment]
    table = find_table(rows, lambda row: row.has_headings(_CLASS_HEADING, _PHONEMES_HEADING))
    header, rows = table or Table(_DEFAULT_HEADER, rows)
    label_column = header.find_columns(_CLASS_HEADING)[0]
    phonemes_column = header.find_columns(_PHONEMES_HEADING)[0]
    label = ""
    for row in rows:
        # A spreadsheet exports a merged label cell in its first row only.
        label = row.get_cell(label_column) or (label if label_column < phonemes_column else "")
        if not label:
            raise InputError(path, "these phonemes have no class name", row.line)
        # Phonemes may continue in later columns that have no heading.
        members = [
            cell
            for column, cell in enumerate(row.cells)
            if column == phonemes_column
            or (column > phonemes_column and not header.get_cell(column))
        ]
        yield label, " ".join(members)


def _split_class_label(row: Row) -> Row:
    """Split the first cell into a label and phonemes if a colon or a space separates them."""
    first_cell, *other_cells = row.cells
    if other_cells and ":" not in first_cell:
        return row
    parts = first_cell.split(":" if ":" in first_cell else None, maxsplit=1)
    return Row(row.line, [*(part.strip() for part in parts), *other_cells])
