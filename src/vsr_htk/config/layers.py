"""Parse and merge layers of settings. A layer is a YAML file or a `--set` option."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from vsr_htk.utils.errors import InputError, UsageError
from vsr_htk.utils.files import read_text
from vsr_htk.utils.settings import RecipeString

MAX_BYTES = 5_000_000
MAX_VALUES = 200_000
"""The limit on the number of values after YAML aliases are expanded."""
MAX_DEPTH = 20

_KEYWORD_VALUES = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
_DECIMAL = re.compile(r"[-+]?([0-9]*\.[0-9]+|[0-9]+\.[0-9]*|[1-9](?=[eE]))([eE][-+]?[0-9]{1,2})?")


@dataclass
class Layer:
    source: str
    values: dict[str, Any]
    lines: dict[str, int] = field(default_factory=dict)
    """The line number of each dotted key. Empty unless the source is a file."""


def read_layer(path: Path) -> Layer:
    try:
        if path.is_file() and path.stat().st_size > MAX_BYTES:
            raise InputError(path, f"exceeds the limit of {MAX_BYTES:,} bytes for a recipe")
        parser = _YamlParser(str(path), path.absolute().parent)
        values = parser.parse(read_text(path))
    except InputError as error:
        raise UsageError(str(error)) from error
    if not isinstance(values, dict):
        raise UsageError(f"{path}: a recipe is a set of `key: value` lines, such as `corpus:`")
    return Layer(str(path), values, parser.lines)


def build_override_layer(key: str, value: Any, source: str) -> Layer:
    """Return a layer that sets `key`. Names under `sweep.grid` and `provenance` keep their dots."""
    depth = 2 if key.startswith("sweep.grid.") else 1 if key.startswith("provenance.") else -1
    for part in reversed(key.split(".", depth)):
        value = {part: value}
    return Layer(source, value)


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """Parse `KEY=VALUE` options. Only lists, mappings and quoted strings are parsed as YAML."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, separator, text = (part.strip() for part in assignment.partition("="))
        if not key or not separator:
            raise UsageError(f"--set {assignment}: expected KEY=VALUE, such as hmm.states=4")
        overrides.pop(key, None)
        if text.startswith(("[", "{", '"', "'")) and text.endswith(("]", "}", '"', "'")):
            overrides[key] = _YamlParser(f"--set {key}", Path.cwd()).parse(text)
        else:
            overrides[key] = _parse_scalar(text, Path.cwd())
    return overrides


def parse_axes(assignments: list[str]) -> dict[str, Any]:
    """Parse `KEY=A,B` options into a list of values for each key."""
    axes = {}
    for assignment in assignments:
        key, separator, text = (part.strip() for part in assignment.partition("="))
        if not key or not separator:
            raise UsageError(f"--vary {assignment}: expected KEY=A,B, such as hmm.states=3,4")
        values = _YamlParser(f"--vary {key}", Path.cwd()).parse(f"[{text}]")
        is_bracketed = len(values) == 1 and isinstance(values[0], list)
        axes[key] = values[0] if is_bracketed else values
    return axes


def merge_settings(base: Mapping[str, Any], overlay: Mapping[str, Any]) -> dict[str, Any]:
    """Merge mappings recursively. Any other value of `overlay` replaces that of `base`."""
    merged = dict(base)
    for key, value in overlay.items():
        both_are_mappings = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge_settings(merged[key], value) if both_are_mappings else value
    return merged


def _parse_scalar(text: str, base_directory: Path, is_unquoted: bool = True) -> Any:
    """Parse a scalar more strictly than YAML 1.1, which reads `010` as 8 and `no` as false."""
    if is_unquoted and text.lower() in _KEYWORD_VALUES:
        return _KEYWORD_VALUES[text.lower()]
    if is_unquoted and _INTEGER.fullmatch(text):
        return int(text)
    if is_unquoted and _DECIMAL.fullmatch(text):
        return float(text)
    string = RecipeString(text)
    string.base_directory = base_directory
    return string


class _YamlParser:
    def __init__(self, source: str, base_directory: Path) -> None:
        self.source = source
        self.base_directory = base_directory
        self.lines: dict[str, int] = {}
        self.node_count = 0

    def parse(self, text: str) -> Any:
        try:
            node = yaml.compose(text.replace(":\N{NO-BREAK SPACE}", ": "), yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            hint = "; indent with spaces, not tabs" if "\\t" in str(error.problem) else ""
            mark = error.problem_mark
            raise self._create_error(mark.line if mark else 0, f"{error.problem}{hint}") from error
        except (yaml.YAMLError, RecursionError) as error:
            raise UsageError(f"{self.source}: is not YAML text ({error})") from error
        return self._convert_node(node, "", 0) if node else None

    def _create_error(self, line: int, cause: str) -> UsageError:
        return UsageError(f"{self.source}, line {line + 1}: {cause}")

    def _convert_node(self, node: yaml.Node, prefix: str, depth: int) -> Any:
        self.node_count += 1
        if self.node_count > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise self._create_error(node.start_mark.line, f"expands to more than {limits}")
        if isinstance(node, yaml.ScalarNode):
            return _parse_scalar(node.value, self.base_directory, is_unquoted=not node.style)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert_node(item, prefix, depth + 1) for item in node.value]
        values: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key, item in node.value:
            line = key.start_mark.line
            if not isinstance(key, yaml.ScalarNode):
                raise self._create_error(line, "a key must be a string")
            if key.value in values:
                raise self._create_error(line, f"{prefix}{key.value} is set twice; keep one")
            self.lines[f"{prefix}{key.value}"] = line + 1
            value = self._convert_node(item, f"{prefix}{key.value}.", depth + 1)
            if key.value == "<<" and isinstance(value, dict):
                inherited |= value
            else:
                values[key.value] = value
        return inherited | values
