"""The input files of each utterance, identified by their content digests."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from vsr_htk.corpus.utterance import Span, Utterance
from vsr_htk.features.inputs.settings import InputSpec
from vsr_htk.features.inputs.supplied import find_supplied_file
from vsr_htk.runtime.cache import Cache, compute_cache_key
from vsr_htk.utils.errors import InputError


class HashedFile(NamedTuple):
    """A file, the digest of all its content, and the span of it that an utterance uses."""

    path: Path
    digest: str
    span: Span | None = None

    @property
    def cache_key(self) -> str:
        """Identifies the content of the span."""
        return compute_cache_key(self.digest, self.span)


class Source(NamedTuple):
    """An utterance's input files. A file that no extractor reads is None."""

    id: str
    speaker: str
    video: HashedFile | None
    supplied: HashedFile | None
    audio: HashedFile | None = None  # Only where it is the sole input.

    @property
    def digests(self) -> list[str | None]:
        files = (self.audio,) if self.audio else (self.video, self.supplied)
        return [file.cache_key if file else None for file in files]


def collect_sources(
    utterances: Sequence[Utterance], spec: InputSpec, cache: Cache
) -> tuple[list[Source], dict[str, str]]:
    """Return the sources whose files are all readable, and the others' skip reasons by id."""
    readable, skip_reasons = [], {}
    for utterance in utterances:
        video = supplied = None
        try:
            if spec.needs_video:
                video = require_readable(utterance.video)
            if spec.supplied:
                supplied = require_readable(find_supplied_file(spec.supplied.root, utterance.id))
        except InputError as error:
            skip_reasons[utterance.id] = str(error)
        else:
            readable.append((utterance, video, supplied))
    digests = cache.hash_files({path for _, *paths in readable for path in paths if path})
    sources = [
        Source(
            utterance.id,
            utterance.speaker,
            *(HashedFile(path, digests[path], utterance.span) if path else None for path in paths),
        )
        for utterance, *paths in readable
    ]
    return sources, skip_reasons


def compute_digests(paths: Iterable[Path], cache: Cache) -> list[str]:
    """Return the digest of each path, or raise InputError if one is not readable."""
    readable = [require_readable(path) for path in paths]
    digests = cache.hash_files(readable) if readable else {}
    return [digests[path] for path in readable]


def require_readable(path: Path) -> Path:
    """Return `path` if it is a readable file or directory, and otherwise raise InputError."""
    if not os.access(path, os.R_OK):
        raise InputError(path, "is missing or cannot be read")
    if not (path.is_file() or path.is_dir()):
        raise InputError(path, "is neither a regular file nor a directory")
    return path
