"""Convert pydantic's validation errors to messages with a source location and a suggestion."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from vsr_htk.config.layers import Layer
from vsr_htk.config.schema import get_section_type, iterate_schema_fields
from vsr_htk.utils.errors import UsageError
from vsr_htk.utils.messages import find_closest_match


def convert_validation_error(error: ValidationError, layers: Sequence[Layer]) -> UsageError:
    """Return a `UsageError` with one line for each invalid key."""
    causes: dict[str, str] = {}
    for detail in error.errors():
        key = _get_dotted_key(detail)
        causes.setdefault(key, _describe_cause(key, detail))
    return UsageError(
        "\n".join(
            f"{locate_key(key, layers)}: {key + ': ' if key else ''}{cause}"
            for key, cause in causes.items()
        )
    )


def locate_key(key: str, layers: Sequence[Layer]) -> str:
    """Return the last source in `layers` that sets `key`, with its line number if it has one."""
    for layer in reversed(layers):
        values: Any = layer.values
        for part in key.split("."):
            values = values.get(part, ...) if isinstance(values, dict) else ...
        if values is not ...:
            return (
                f"{layer.source}, line {layer.lines[key]}" if key in layer.lines else layer.source
            )
    return next((layer.source for layer in reversed(layers) if layer.lines), layers[0].source)


def _describe_unknown_key(key: str) -> str:
    known_keys = [name for name, _ in iterate_schema_fields()] + ["extends"]
    section, _, name = key.rpartition(".")
    sibling_keys = {
        known_key.rpartition(".")[2]: known_key
        for known_key in known_keys
        if known_key.rpartition(".")[0] == section
    }
    if key in known_keys:
        return "write a dotted key as nested sections, one name on each line"
    suggestion = sibling_keys.get(find_closest_match(name, sibling_keys) or "")
    suggestion = suggestion or next(
        (known_key for known_key in known_keys if known_key.endswith(f".{name.lower()}")), None
    )
    suggestion = suggestion or find_closest_match(key, known_keys)
    valid_names = ", ".join(sibling_keys)
    return (
        f"unknown key; did you mean {suggestion}?"
        if suggestion
        else f"unknown key; valid here: {valid_names}"
    )


def _get_dotted_key(detail: Any) -> str:
    """Return the error's dotted key, without the list indices and union tags that pydantic adds."""
    parts = [str(part) for part in detail["loc"]]
    known_keys = dict(iterate_schema_fields())
    if detail["type"] != "extra_forbidden":
        while parts and ".".join(parts) not in known_keys:
            parts.pop()
    return ".".join(parts)


def _describe_cause(key: str, detail: Any) -> str:
    error_type, value = detail["type"], detail.get("input")
    if error_type == "extra_forbidden":
        return _describe_unknown_key(key)
    if error_type == "missing":
        return "is required"
    if error_type == "value_error":
        return str(detail["ctx"]["error"])
    if error_type == "model_type" and (
        section := get_section_type(dict(iterate_schema_fields())[key])
    ):
        return f"is a section, with the keys {', '.join(section.model_fields)}"
    cause = f"{detail['msg'].removeprefix('Input ')}, not {str(value)[:80]!r}"
    if error_type == "literal_error":
        suggestion = find_closest_match(
            str(value), re.findall(r"'([^']+)'", detail["ctx"]["expected"])
        )
        return f"{cause}; did you mean {suggestion}?" if suggestion else cause
    return cause
