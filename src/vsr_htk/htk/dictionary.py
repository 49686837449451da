"""HTK pronunciation dictionaries."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vsr_htk.htk.strings import quote_name, split_fields
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text


class Pronunciation(NamedTuple):
    word: str
    output: str
    """The output symbol that HVite writes for the word. An empty symbol is not written."""
    models: tuple[str, ...]
    """Empty for a word that takes no frame, whose line must have an output symbol."""


def read_dictionary(path: Path) -> list[Pronunciation]:
    entries = []
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        if not (fields := split_fields(line)):
            continue
        word, *models = fields
        output = word
        if models and models[0].startswith("[") and models[0].endswith("]"):
            output = models.pop(0)[1:-1]
        elif not models:
            raise InputError(path, f"the word {word!r} has no pronunciation", line_number)
        entries.append(Pronunciation(word, output, tuple(models)))
    return entries


def format_dictionary(entries: Iterable[Pronunciation]) -> str:
    """Return the dictionary's text, sorted by word. A word's pronunciations keep their order."""
    return "".join(
        f"{quote_name(word)} [{output}] {' '.join(models)}\n"
        for word, output, models in sorted(entries, key=lambda entry: entry.word)
    )
