"""HTK's transcriptions as HResults reads them: master label files, label files and directories."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from vsr_htk.htk.labels import Label, parse_label, parse_mlf
from vsr_htk.htk.strings import split_fields
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text

LABEL_SUFFIXES = (".lab", ".rec", ".phn", ".wrd", ".align")
_DIRECTORY_REFERENCE = re.compile(r"^[ \t]*(\S+|\".*\")[ \t]+([-=])>[ \t]+(\S.*)$", re.MULTILINE)
_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_TIMES = re.compile(rf"^[ \t]*({_NUMBER})[ \t]+({_NUMBER})[ \t]+(?=\S)", re.MULTILINE)

LabelEntries = list[tuple[str, list[Label]]]
"""Each entry's path or pattern without its extension, and its labels."""


def parse_master_label_file(text: str, path: Path) -> LabelEntries:
    """Parse an MLF, with the label files in the directories that it refers to."""
    inline_entries = parse_mlf(_remove_times(_DIRECTORY_REFERENCE.sub("", text)), path)
    entries = [(_remove_suffix(pattern), labels) for pattern, labels in inline_entries.items()]
    for pattern, mode, target in _DIRECTORY_REFERENCE.findall(text):
        directory = Path(split_fields(target)[0])
        # HTK resolves it from the current directory, which is usually that of the MLF.
        directory = directory if directory.is_dir() else path.parent / directory
        if not directory.is_dir():
            raise InputError(path, f"refers to {target.strip()}, which is not a directory")
        name_pattern = PurePosixPath(split_fields(pattern)[0]).name
        glob_pattern = name_pattern if mode == "-" else f"**/{name_pattern}"
        entries += read_label_directory(directory, ".lab", glob_pattern)
    return entries


def read_label_directory(directory: Path, suffix: str, pattern: str = "**/*") -> LabelEntries:
    """Read the files with `suffix` or, without any, those with another of `LABEL_SUFFIXES`."""
    paths = sorted(path for path in directory.glob(pattern) if path.is_file())
    for candidate in (suffix, *LABEL_SUFFIXES):
        if selected := [path for path in paths if path.suffix.lower() == candidate]:
            return [
                (
                    _remove_suffix(path.relative_to(directory).as_posix()),
                    parse_label_file(read_text(path), path),
                )
                for path in selected
            ]
    raise InputError(directory, f"has no label files ({', '.join(LABEL_SUFFIXES)})")


def parse_label_file(text: str, path: Path) -> list[Label]:
    """Parse the first alternative of a label file."""
    lines = list(_iterate_first_alternative(_remove_times(text)))
    if len(lines) == 1 and not _TIMES.search(text) and len(split_fields(lines[0])) > 2:
        raise InputError(
            path, "has several words on its only line, of which HResults scores the first: "
            "write one label per line"
        )  # fmt: skip
    return [parse_label(line) for line in lines]


def has_timed_labels(text: str) -> bool:
    """Return whether every line is `start end label ...`, with start times in order."""
    lines = list(_iterate_first_alternative(text))
    times = [(float(match[1]), float(match[2])) for match in map(_TIMES.match, lines) if match]
    has_names = any(re.search(r"[^\W\d]", line) for line in lines)
    is_ordered = times == sorted(times) and all(start <= end for start, end in times)
    return has_names and len(times) == len(lines) and is_ordered


def _iterate_first_alternative(text: str) -> Iterator[str]:
    for line in map(str.strip, text.split("\n")):
        if line in ("///", "."):
            return
        if line:
            yield line


def _remove_times(text: str) -> str:
    """Scoring ignores times, so they may have any unit and number format."""
    return _TIMES.sub("0 0 ", text)


def _remove_suffix(pattern: str) -> str:
    return pattern.removesuffix(PurePosixPath(pattern).suffix)
