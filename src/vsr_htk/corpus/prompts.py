"""TIMIT's PROMPTS.TXT, which provides the transcripts of VidTIMIT and TCD-TIMIT."""

import re
from dataclasses import dataclass
from pathlib import Path

from vsr_htk.lang.text import normalise_text
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text

_SENTENCE_ID = re.compile(r"\((s[aix]\d+)\)$", re.IGNORECASE)


@dataclass(frozen=True)
class Prompts:
    """The text of each lower-case sentence id, and the file that it was read from."""

    path: Path
    sentences: dict[str, str]

    def get_transcript(self, sentence_id: str) -> tuple[tuple[str, ...], str | None]:
        """Return the sentence's words, and a skip reason if `sentence_id` is unknown."""
        if sentence_id not in self.sentences:
            return (), f"{self.path} has no sentence {sentence_id}"
        return normalise_text(self.sentences[sentence_id]), None


def read_prompts(root: Path, path: Path | None) -> Prompts:
    """Read `Text. (sx3)` lines from `path`, or else from a PROMPTS.TXT in or above `root`."""
    path = path or _find_prompts_file(root)
    sentences = {}
    for line in map(str.strip, read_text(path).splitlines()):
        if not line.startswith(";") and (match := _SENTENCE_ID.search(line)):
            sentences[match[1].lower()] = line[: match.start()]
    if not sentences:
        raise InputError(path, "contains no TIMIT prompt, such as `This was easy for us. (sx3)`")
    return Prompts(path, sentences)


def _find_prompts_file(root: Path) -> Path:
    for directory in (root, *root.parents[:2]):
        if paths := sorted(directory.glob("prompts.txt", case_sensitive=False)):
            return paths[0]
    raise InputError(
        root,
        "the transcripts of this corpus come from TIMIT's PROMPTS.TXT: "
        "copy it into this directory, or set `corpus.prompts` to its path",
    )
