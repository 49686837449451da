"""Derive a unique output name for each input path."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path


def derive_output_names(inputs: Sequence[Path]) -> list[str]:
    """Return each input's stem, extended by directories, suffix or a number where stems collide."""
    paths = [Path(os.path.normpath(path.absolute())) for path in inputs]
    names = [_get_stem(path) for path in paths]
    indices_by_stem: dict[str, list[int]] = defaultdict(list)
    for index, name in enumerate(names):
        indices_by_stem[_fold_case(name)].append(index)
    used_names = {stem for stem, indices in indices_by_stem.items() if len(indices) == 1}
    for indices in (indices for indices in indices_by_stem.values() if len(indices) > 1):
        extended_names = _disambiguate_stems([paths[index] for index in indices])
        for index, name in zip(indices, extended_names, strict=True):
            names[index], copy_number = name, 1
            while _fold_case(names[index]) in used_names:
                copy_number += 1
                names[index] = f"{name}_{copy_number}"
            used_names.add(_fold_case(names[index]))
    return names


def _disambiguate_stems(paths: list[Path]) -> list[str]:
    """Add to each stem its directories below the common ancestor, and its suffix if they differ."""
    directory_parts = [path.parent.parts[1:] for path in paths]
    levels = zip(*directory_parts, strict=False)
    common_depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    suffixes_differ = len({path.suffix for path in paths}) > 1
    stems = [path.name.replace(".", "_") if suffixes_differ else _get_stem(path) for path in paths]
    return [
        "_".join([*parts[common_depth:], stem])
        for parts, stem in zip(directory_parts, stems, strict=True)
    ]


def _get_stem(path: Path) -> str:
    return path.name if path.is_dir() else path.stem


def _fold_case(name: str) -> str:
    """Return the key by which a case- and normalisation-insensitive file system compares `name`."""
    return unicodedata.normalize("NFC", name).casefold()
