"""Read lists of utterances and speakers, and resolve their names to a corpus's ids."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from vsr_htk.corpus.directories import VIDEO_SUFFIXES, make_id
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text
from vsr_htk.utils.messages import format_truncated_list
from vsr_htk.utils.tables import SEPARATORS, Row, check_row_widths, find_table, read_rows

_ID_HEADING = re.compile(r"(utterance[ _])?ids?|utterances?", re.IGNORECASE)
_SPEAKER_HEADING = re.compile(r"speakers?", re.IGNORECASE)


@dataclass
class IdSelection:
    """The utterance ids that a list names explicitly, and those of its speakers and wildcards."""

    explicit_ids: set[str] = field(default_factory=set)
    implicit_ids: set[str] = field(default_factory=set)
    errors: list[str] = field(default_factory=list)


def read_id_list(path: Path, is_known: Callable[[str], bool] = lambda name: False) -> list[str]:
    """Return the names in a file: one per line, or the `speaker` and `id` columns of a table.

    A row above the header is a title, unless its name satisfies `is_known`.
    """
    rows = [row for row in read_rows(path) if not row.is_comment]
    table = find_table(
        rows, lambda row: row.has_headings(_ID_HEADING) or row.has_headings(_SPEAKER_HEADING)
    )
    if table is None:
        lines = (line.strip() for line in read_text(path).splitlines())
        return [line for line in lines if normalise_id(line) and not line.startswith("#")]
    header = table.header
    id_columns = header.find_columns(_ID_HEADING)[:1]
    if id_columns:
        check_row_widths(path, table)

    def get_name(row: Row) -> str:
        if not id_columns:
            # Every cell is used, so that a row that names one clip cannot select its whole speaker.
            return "/".join(filter(None, row.cells))
        columns = [*header.find_columns(_SPEAKER_HEADING)[:1], *id_columns]
        return "/".join(filter(None, map(row.get_cell, columns)))

    names = []
    for row in rows:
        name = get_name(row)
        if id_columns and not row.get_cell(id_columns[0]):
            if row.line > header.line and is_known(name):
                raise InputError(path, f"the row has the speaker {name}, but no id", row.line)
        elif row.cells != header.cells and (row.line > header.line or is_known(name)):
            names.append(name)
    return names


def normalise_id(name: str) -> str:
    """Normalise the letter case, quotes and separators of `name`, and remove a video suffix."""
    parts = re.split(rf"[\\/{SEPARATORS}]", unicodedata.normalize("NFKC", name).lower())
    path = PurePosixPath(make_id(*filter(None, (part.strip(' "') for part in parts))))
    return "/".join((path.with_suffix("") if path.suffix in VIDEO_SUFFIXES else path).parts)


class NameIndex:
    """Resolves a speaker, an id with or without its speaker, a wildcard or a video's path."""

    def __init__(
        self, speaker_by_id: Mapping[str, str], video_by_id: Mapping[str, Path] | None = None
    ) -> None:
        self._video_by_id = video_by_id or {}
        self._speaker_by_id = speaker_by_id
        self._ids_by_speaker: dict[str, list[str]] = defaultdict(list)
        for id_, speaker in speaker_by_id.items():
            self._ids_by_speaker[speaker].append(id_)
        self._speakers_by_normalised_name: dict[str, list[str]] = defaultdict(list)
        for speaker in self._ids_by_speaker:
            self._speakers_by_normalised_name[normalise_id(speaker)].append(speaker)
        self._ids_by_normalised_name: dict[str, set[str]] = {}

    def resolve_names(self, names: Iterable[str]) -> IdSelection:
        """Return the ids that `names` select. Unknown and ambiguous names become errors."""
        selection = IdSelection()
        unknown = []
        for name in names:
            ids, speakers = self._find_ids(name), self.find_speakers(name)
            if name in self._ids_by_speaker and name not in self._speaker_by_id:
                ids = []
            if len(matches := ids or speakers) > 1:
                selection.errors.append(
                    f"{name} is ambiguous: it matches {format_truncated_list(matches)}"
                )
            elif ids and speakers and self._ids_by_speaker[speakers[0]] != ids:
                selection.errors.append(
                    f"{name} is both an utterance and a speaker; write the utterance as "
                    f"{self._speaker_by_id[ids[0]]}/{ids[0]}"
                )
            elif ids:
                selection.explicit_ids.update(ids)
            elif speakers:
                selection.implicit_ids.update(self._ids_by_speaker[speakers[0]])
            elif ids := self._match_wildcard(name):
                selection.implicit_ids.update(ids)
            elif ids := self._match_path(name):
                videos = sorted({str(self._video_by_id[id_]) for id_ in ids})
                if len(videos) > 1:
                    selection.errors.append(
                        f"{name} is ambiguous: it matches {format_truncated_list(videos)}"
                    )
                else:
                    selection.explicit_ids.update(ids)
            else:
                unknown.append(name)
        if unknown:
            selection.errors.append(
                f"the corpus has no utterance or speaker {format_truncated_list(unknown)} "
                f"(an example id is {next(iter(self._speaker_by_id), 'SPEAKER/NAME')})"
            )
        return selection

    def is_known(self, name: str) -> bool:
        return not self.resolve_names([name]).errors

    def find_speakers(self, name: str) -> list[str]:
        """Return the speakers that match `name`. An exact match takes precedence."""
        if name in self._ids_by_speaker:
            return [name]
        if name in self._speaker_by_id:
            return []
        return self._speakers_by_normalised_name.get(normalise_id(name), [])

    def _find_ids(self, name: str) -> list[str]:
        if name in self._speaker_by_id:
            return [name]
        if not self._ids_by_normalised_name:  # Built lazily, because most lists have exact ids.
            for id_, speaker in self._speaker_by_id.items():
                normalised, prefix = normalise_id(id_), f"{normalise_id(speaker)}/"
                for key in (normalised, prefix + normalised, normalised.removeprefix(prefix)):
                    self._ids_by_normalised_name.setdefault(key, set()).add(id_)
        return sorted(self._ids_by_normalised_name.get(normalise_id(name), ()))

    def _match_wildcard(self, name: str) -> list[str]:
        if set(name).isdisjoint("*?") or (name.startswith("*/") and self._match_path(name)):
            return []
        return [id_ for id_ in self._speaker_by_id if matches_wildcard(id_, name)]

    def _match_path(self, name: str) -> list[str]:
        """Return the utterances whose video best matches `name`, a path on any machine.

        The path may be that of an audio, label or feature file with the same stem.
        """
        *directories, file_name = normalise_id(name.removeprefix("*/")).split("/")
        directories = [directory for directory in directories if directory != ".."]
        paths = self._video_paths_by_stem
        candidates = paths.get(file_name) or paths.get(file_name.rpartition(".")[0], {})
        scores = {}
        for id_, video_directories in candidates.items():
            pairs = zip(reversed(directories), reversed(video_directories), strict=False)
            common_count = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
            speaker = normalise_id(self._speaker_by_id[id_])
            # Speakers share stems such as sa1, so a path without this speaker is another's.
            if speaker in directories or common_count == len(directories):
                scores[id_] = common_count + (speaker in directories) * len(directories)
            elif common_count and speaker not in video_directories:
                scores[id_] = common_count
        max_score = max(scores.values(), default=0)
        return [id_ for id_, score in scores.items() if score == max_score]

    @cached_property
    def _video_paths_by_stem(self) -> dict[str, dict[str, list[str]]]:
        """For each normalised file stem, the directory names of each utterance's video."""
        paths: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for id_, video in self._video_by_id.items():
            if id_ in self._speaker_by_id:
                *directories, stem = normalise_id(str(video)).split("/")
                paths[stem][id_] = directories
        return paths


def matches_wildcard(id_: str, pattern: str) -> bool:
    """Return whether `pattern` matches `id_`, or its part after a slash, ignoring case."""
    id_, pattern = id_.lower(), pattern.lower()
    return fnmatchcase(id_, pattern) or fnmatchcase(id_, f"*/{pattern}")
