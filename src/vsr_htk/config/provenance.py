"""Provenance notes, which mark each setting as stated by a paper, assumed, or changed."""

import json
from collections.abc import Mapping
from typing import Any

from vsr_htk.config.schema import flatten_settings


def get_provenance_note(key: str, provenance: Mapping[str, str]) -> str | None:
    """Return the note for `key`, or else for its innermost section that has one."""
    while key and key not in provenance:
        key = key.rpartition(".")[0]
    return provenance.get(key)


def format_setting_value(value: Any) -> str:
    """Format a setting's `value` for display: a string unchanged, anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def mark_changes(values: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Return `values` with a `changed` note for each annotated setting that `layer` overrides."""
    provenance = values.get("provenance")
    if not provenance or not isinstance(provenance, dict):
        return values
    previous_values, notes = flatten_settings(values), dict(provenance)
    for key, value in flatten_settings(layer).items():
        note = get_provenance_note(key, provenance)
        if (
            isinstance(note, str)
            and not note.startswith("changed")
            and previous_values.get(key) != value
        ):
            previous_text = (
                format_setting_value(previous_values[key])
                if key in previous_values
                else "the default"
            )
            notes[key] = f"changed from {previous_text}, which was {note}"
    return values | {"provenance": notes}
