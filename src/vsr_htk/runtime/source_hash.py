"""Hashes of modules together with everything in vsr_htk that they import."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import vsr_htk

_PACKAGE_DIRECTORY = Path(vsr_htk.__file__).parent
# Every run scans the sources, and `ast.parse` would be too slow for that. The pattern relies on
# imports being absolute. A match in a comment only adds a module to the hash.
_IMPORT_PATTERN = re.compile(r"vsr_htk\b([\w.]*)(?: import (\([^)]*\)|.*))?")


def read_imported_sources(files: Iterable[Path]) -> dict[Path, str]:
    """Return the source of `files` and of their transitive vsr_htk imports, importing nothing.

    Imports inside functions count; calls to `import_module` do not. The imports of the top-level
    `__init__.py` are not followed, because they are lazy re-exports of the whole package.
    """
    sources: dict[Path, str] = {}
    pending = set(files)
    while pending:
        new_sources = {file: file.read_text(encoding="utf-8") for file in pending}
        sources |= new_sources
        new_sources.pop(_PACKAGE_DIRECTORY / "__init__.py", None)
        imports = set(_IMPORT_PATTERN.findall("\n".join(new_sources.values())))
        pending = {file for match in imports for file in _find_imported_files(*match)}
        pending -= sources.keys()
    return sources


def hash_imported_sources(files: Iterable[Path], *, include_exports: bool = True) -> str:
    """Return 32 hex digits that identify `read_imported_sources(files)` in any installation.

    `include_exports` includes the top-level `__init__.py`.
    """
    sources = read_imported_sources(files)
    if not include_exports:
        sources.pop(_PACKAGE_DIRECTORY / "__init__.py", None)
    return hashlib.sha256("\0".join(sorted(sources.values())).encode()).hexdigest()[:32]


def _find_imported_files(module: str, names: str) -> Iterator[Path]:
    """Yield the files that `from vsr_htk{module} import {names}` executes."""
    files = _find_module_files(module)
    yield from files
    if files[-1].name == "__init__.py":  # The names can be submodules.
        for name in re.findall(r"\w+", names):
            yield from _find_module_files(f"{module}.{name}")


@cache
def _find_module_files(module: str) -> tuple[Path, ...]:
    """Return the files that importing `vsr_htk{module}` executes: its packages', then its own."""
    path = _PACKAGE_DIRECTORY.joinpath(*module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    package_files = _find_module_files(module.rpartition(".")[0]) if module else ()
    return (*package_files, file) if file.is_file() else package_files
