"""The version of every stored format, and the migrations from earlier versions.

A change that only adds keys with defaults needs no new version. Any other change increments
`FORMAT_VERSION`, and registers a migration for each kind of document that it affects.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_json

FORMAT_VERSION = 1

DocumentKind = Literal["marker", "results", "plan", "checksums", "sweep", "model"]
JsonObject = dict[str, Any]

MIGRATIONS: dict[tuple[DocumentKind, int], Callable[[JsonObject], JsonObject]] = {}
"""By kind and version: the function that converts a document to the next version."""


class Record(BaseModel):
    """A stored JSON object. Its field names are the JSON keys, so they are a public interface."""

    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")


class Document(Record):
    """The top-level object of a stored JSON file."""

    format: int = FORMAT_VERSION


def read_document[Model: Document](path: Path, kind: DocumentKind, model: type[Model]) -> Model:
    """Read the JSON file `path`, migrate it to `FORMAT_VERSION` and validate it as `model`."""
    return parse_document(read_json(path), path, kind, model)


def parse_document[Model: Document](
    values: Any, path: Path, kind: DocumentKind, model: type[Model]
) -> Model:
    """Migrate and validate parsed JSON. `path` is used only in error messages."""
    version = values.get("format") if isinstance(values, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(path, f"is not a vsr-htk {kind} file: it has no valid `format` key")
    if version > FORMAT_VERSION:
        cause = f"has format {version}, and this vsr-htk reads up to format {FORMAT_VERSION}"
        raise InputError(path, f"{cause}; upgrade vsr-htk")
    for earlier_version in range(version, FORMAT_VERSION):
        if migrate := MIGRATIONS.get((kind, earlier_version)):
            values = migrate(values)
    try:
        return model.model_validate(values | {"format": FORMAT_VERSION})
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(path, f"is damaged: the key {key} is missing or invalid") from error
