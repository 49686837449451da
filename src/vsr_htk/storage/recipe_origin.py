"""The files that a recipe reads, and the output directory that belongs to it."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vsr_htk.config.load import list_recipe_files, load_recipe
from vsr_htk.config.schema import Recipe
from vsr_htk.htk.strings import make_symbol
from vsr_htk.storage.output_directory import read_marker, write_marker
from vsr_htk.storage.run_files import RECIPE_FILE
from vsr_htk.utils.errors import UsageError
from vsr_htk.utils.resources import RECIPE_DIRECTORY

_logger = logging.getLogger(__name__)


def list_named_paths(settings: Any) -> Iterator[Path]:
    """Yield each path in the JSON form of recipe settings, in which paths are absolute."""
    # Unlike Path.exists, os.path.exists does not raise on a long text that starts with a slash.
    if isinstance(settings, dict | list):
        for value in settings.values() if isinstance(settings, dict) else settings:
            yield from list_named_paths(value)
    elif isinstance(settings, str) and settings.startswith("/") and os.path.exists(settings):  # noqa: PTH110
        yield Path(settings)


def list_inputs(source: str | Path, *recipes: Recipe) -> frozenset[Path]:
    """Return the recipe files of `source`, and the paths that `recipes` name."""
    settings = [recipe.model_dump(mode="json") for recipe in recipes]
    return frozenset([*list_recipe_files(source), *list_named_paths(settings)])


def select_output_directory(
    source: str | Path, recipe: Recipe, out: str | Path | None, suffix: str = ""
) -> Path:
    """Return `out` or, by default, a directory under runs/ that is named after the recipe.

    Raise `UsageError` if the default directory holds the output of another recipe file.
    """
    if out:
        return Path(out).absolute()
    is_plain_name = re.fullmatch(r"\w[\w.-]{0,99}", recipe.name)
    name = recipe.name if is_plain_name else make_symbol(recipe.name)
    directory = Path("runs", name + suffix).absolute()
    marker, origin = read_marker(directory), _get_origin(source, directory)
    if marker is None or marker.recipe == origin:
        return directory
    if marker.recipe:
        owner = os.path.normpath(directory / marker.recipe)
        owner = f"the recipe {owner if '/' in marker.recipe else marker.recipe}"
    elif (stored_path := next(directory.glob(f"**/{RECIPE_FILE}"), None)) is None:
        return directory
    elif (stored := load_recipe(stored_path)).corpus.root != recipe.corpus.root:
        owner = "a recipe for another corpus"
    else:
        if stored != recipe:
            _logger.warning("Warning: replacing %s, whose recipe file is not recorded.", directory)
        return directory
    raise UsageError(
        f"{directory} holds the output of {owner}, not of {source}, and is left as it is. Choose "
        f"another --out or `name`, or replace it with --out {directory}."
    )


def record_origin(source: str | Path, directory: Path) -> None:
    """Record in the marker of the locked `directory` that it belongs to the recipe `source`."""
    marker, origin = read_marker(directory), _get_origin(source, directory)
    if marker and marker.recipe != origin:
        write_marker(directory, marker.model_copy(update={"recipe": origin}))


def _get_origin(source: str | Path, directory: Path) -> str | None:
    """Return a shipped recipe's name, or a path relative to `directory` that contains a slash.

    The recipe.yaml of an output directory has the origin of that directory.
    """
    path = list_recipe_files(source)[0]
    if path.parent == RECIPE_DIRECTORY.resolve():
        return path.stem
    if path.name == RECIPE_FILE and (marker := read_marker(path.parent)):
        if path.parent == directory.resolve() or (marker.recipe and "/" not in marker.recipe):
            return marker.recipe
        path = path.parent / (marker.recipe or RECIPE_FILE)
    return f"./{os.path.relpath(path, directory.resolve())}"
