"""The base model and field types of recipe sections."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Section(BaseModel):
    """An immutable group of recipe settings that rejects unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class RecipeString(str):
    """A string with its recipe's directory, against which a path field resolves it."""

    base_directory: Path


def _resolve_path(value: Any) -> Any:
    if type(value) is int:  # A numeric directory name is parsed as an integer.
        value = str(value)
    if not isinstance(value, str | Path):
        return value
    if not str(value).strip():
        raise ValueError("the path is empty")
    base_directory = value.base_directory if isinstance(value, RecipeString) else Path.cwd()
    return Path(os.path.realpath(base_directory / os.path.expanduser(value)))  # noqa: PTH111


def _resolve_name_or_path(value: Any) -> Any:
    is_path = isinstance(value, Path) or (isinstance(value, str) and set(value) & set("./"))
    return str(_resolve_path(value)) if is_path else value


# Relative to the recipe file that sets it, or else to the current directory.
RecipePath = Annotated[Path, BeforeValidator(_resolve_path)]
# The name of a shipped resource or, if it contains a dot or a slash, a path like `RecipePath`.
NameOrPath = Annotated[str, BeforeValidator(_resolve_name_or_path)]


def wrap_in_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]
