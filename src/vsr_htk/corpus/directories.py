"""Find the video files in a corpus's directory tree."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from vsr_htk.utils.errors import InputError

# In order of preference, for a clip that exists in several containers: original formats first.
VIDEO_SUFFIXES = (".mpg", ".mpeg", ".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".wmv")


def make_id(*parts: str) -> str:
    """Join `parts` with slashes. Whitespace becomes `_`, as hypotheses are `id token ...` lines."""
    return "/".join(re.sub(r"\s+", "_", part.strip()) for part in parts)


def filter_visible_names(names: Iterable[str]) -> list[str]:
    """Return `names` sorted, without the hidden files that file managers and archivers create."""
    return sorted(name for name in names if not name.startswith((".", "__MACOSX")))


def walk_directories(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Like `os.walk`, but sorted, following symlinks except cycles, and raising on any error."""

    def raise_input_error(error: OSError) -> None:
        raise InputError(Path(error.filename), f"cannot list the directory: {error.strerror}")

    for path, subdirectory_names, file_names in os.walk(
        root, onerror=raise_input_error, followlinks=True
    ):
        directory = Path(path)
        resolved = directory.resolve()
        ancestors = {resolved, *resolved.parents, *map(Path.resolve, directory.parents)}
        subdirectory_names[:] = [
            name
            for name in filter_visible_names(subdirectory_names)
            if (directory / name).resolve() not in ancestors
        ]
        yield directory, subdirectory_names, filter_visible_names(file_names)


def select_video_files(directory: Path, file_names: Iterable[str]) -> dict[str, Path]:
    """Return the preferred video file for each lower-case stem in `file_names`."""
    candidates = []
    for file_name in file_names:
        lowercase = Path(file_name.lower())
        if lowercase.suffix in VIDEO_SUFFIXES:
            candidates.append((lowercase.stem, -VIDEO_SUFFIXES.index(lowercase.suffix), file_name))
    return {stem: directory / file_name for stem, _, file_name in sorted(candidates)}


def find_videos(
    root: Path, get_speaker: Callable[[Path], str | None], errors: list[str]
) -> dict[tuple[str, str], Path]:
    """Return the videos under `root` by (speaker, stem), and append duplicates to `errors`.

    `get_speaker` maps a directory to its speaker, or to None to ignore the directory's files.
    """
    videos: dict[tuple[str, str], Path] = {}
    for directory, _, file_names in walk_directories(root):
        if (speaker := get_speaker(directory)) is None:
            continue
        for stem, video in select_video_files(directory, file_names).items():
            if (first := videos.setdefault((speaker, stem), video)) != video:
                errors.append(f"{make_id(speaker, stem)} occurs twice: {first} and {video}")
    return videos
