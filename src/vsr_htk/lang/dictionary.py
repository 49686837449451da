"""Read a user's pronunciation dictionary in CMUdict, HTK, MFA or spreadsheet format."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from vsr_htk.htk.strings import split_fields
from vsr_htk.lang.phones import is_arpabet, normalise_phone
from vsr_htk.lang.silence import SILENCES
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text
from vsr_htk.utils.tables import SEPARATORS, Row, find_table

Pronunciation = tuple[str, ...]
Lexicon = dict[str, tuple[Pronunciation, ...]]

_SIMPLE_ENTRY = re.compile(
    r"([a-z']+)(?:\(\d\))?\s((?:\s?[a-z]\w{0,2}\b)++)", re.IGNORECASE | re.ASCII
)
_COMMENT = re.compile(r"^(;;;|##|#\s|#$|sep=.$).*|\s#\s.*")
_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")
_OUTPUT_SYMBOL = re.compile(r"\[.*\]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_SAMPA_SYMBOL = re.compile(r"[A-Z@{}\\]|^\d")
_ESCAPED_WORD = re.compile(r'.*\\.+|".+"')
_WORD_HEADING = re.compile(r"(head)?words?", re.IGNORECASE)
_PHONES_HEADING = re.compile(r"pron(unciations?)?|phone(me)?s?( ?1)?|transcription", re.IGNORECASE)
# A separator at the start of a line or between digits is part of the word: ",COMMA", "1,000".
_SEPARATOR = re.compile(rf"(?<=.)(?!(?<=\d),\d)[{SEPARATORS}]")


class Entry(NamedTuple):
    """One line of a dictionary."""

    word: str
    phones: Sequence[str]
    """Without `sil` and `sp`, so empty for a silence word."""
    output: str | None = None
    """HTK's output symbol, if the line has one."""
    probability: float = 1.0


def read_user_dictionary(path: Path) -> tuple[list[Entry], list[str]]:
    """Return the entries in file order and in NFC, and an error message for each invalid line."""
    rows, entry_by_line, errors = [], {}, []
    for line, text in enumerate(unicodedata.normalize("NFC", read_text(path)).split("\n"), 1):
        # Nearly all of CMUdict takes this path, which is several times faster.
        if match := _SIMPLE_ENTRY.fullmatch(text):
            entry_by_line[line] = Entry(match[1], match[2].split())
        elif text.strip(f"{SEPARATORS} "):
            rows.append(Row(line, _split_line(_COMMENT.sub("", text.strip(" ")))))
    for line, cells in _select_entry_cells([row for row in rows if any(row.cells)]):
        try:
            entry_by_line[line] = _parse_entry(cells)
        except ValueError as error:
            errors.append(str(InputError(path, str(error), line)))
    if not (entry_by_line or errors):
        errors.append(str(InputError(path, "contains no line of the form `word phone phone ...`")))
    entries = _extract_probabilities([entry_by_line[line] for line in sorted(entry_by_line)])
    silences = {phone for phone in _collect_phones(entries) if phone.lower() in SILENCES}
    return [
        entry
        if silences.isdisjoint(entry.phones)
        else entry._replace(phones=[phone for phone in entry.phones if phone not in silences])
        for entry in entries
    ], errors


def has_arpabet_phones(entries: Iterable[Entry]) -> bool:
    """Return whether the entries use ARPAbet. Those of one phone, often a noise, are ignored."""
    entries = list(entries)
    return is_arpabet(_collect_phones([e for e in entries if len(e.phones) > 1] or entries))


def select_english_phone_normaliser(entries: Iterable[Entry]) -> Callable[[str], str]:
    """Remove stress and letter case, unless the phone set depends on case as SAMPA does."""
    phones = _collect_phones(entries)
    return {p: normalise_phone(p) for p in phones}.__getitem__ if is_arpabet(phones) else str


def deduplicate_pronunciations(
    pronunciations: Iterable[Iterable[str]],
) -> tuple[Pronunciation, ...]:
    return tuple(dict.fromkeys(map(tuple, pronunciations)))


def _split_line(line: str) -> list[str]:
    """Split `line` at its first kind of separator, or else into the first word and the rest.

    Unlike `read_rows`, this works per line, because CMUdict has separators within some words.
    """
    separator = _SEPARATOR.search(line.rstrip())
    if separator is None or len(line) > csv.field_size_limit():
        return line.split(maxsplit=1)
    cells = next(csv.reader([line], delimiter=separator[0], skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _select_entry_cells(rows: list[Row]) -> list[Row]:
    """Reduce each data row to its word followed by its non-empty pronunciation cells."""
    table = find_table(rows, lambda row: row.has_headings(_WORD_HEADING, _PHONES_HEADING))
    if table is None:
        return [Row(line, list(filter(None, cells))) for line, cells in rows]
    word_column = table.header.find_columns(_WORD_HEADING)[0]
    phones_column = table.header.find_columns(_PHONES_HEADING)[0]
    # Phones may continue in later columns that have no heading, or one such as `phone 2`.
    ignored_columns = set(range(phones_column)) | {
        column
        for column, heading in enumerate(table.header.cells)
        if heading and not _PHONES_HEADING.match(heading)
    }
    return [
        Row(
            row.line,
            [row.get_cell(word_column)]
            + [
                cell
                for column, cell in enumerate(row.cells)
                if cell and column not in ignored_columns
            ],
        )
        for row in table.rows
    ]


def _parse_entry(cells: list[str]) -> Entry:
    """Return an entry whose `phones` still start with any probabilities."""
    word, *extra_fields = cells[0].split() or [""]
    if not word or not all(map(_is_output_or_number, extra_fields)):
        raise ValueError(f"expected one word and then its phones, not {cells[0]!r}")
    phone_cells = [cell for cell in cells[1:] if not all(map(_is_output_or_number, cell.split()))]
    if len(phone_cells) > 1 and any(len(cell.split()) > 1 for cell in phone_cells):
        raise ValueError(
            f"{word} has several cells after it; write one pronunciation per line, "
            "and name the columns `word` and `pronunciation` if there are other columns"
        )
    fields, output = " ".join([*extra_fields, *cells[1:]]).split(), None
    if fields and _OUTPUT_SYMBOL.fullmatch(fields[0]):
        output = _unescape_word(fields.pop(0)[1:-1])
    if output != "" and all(map(_is_decimal, fields)):
        raise ValueError(f"the word {word} has no pronunciation")
    if not "".join(fields).isprintable():
        raise ValueError(f"the pronunciation of {word} contains a control character")
    return Entry(_VARIANT_NUMBER.sub("", _unescape_word(word)), fields, output)


def _extract_probabilities(entries: list[Entry]) -> list[Entry]:
    """Remove the numbers before each entry's phones. The first is its probability.

    X-SAMPA has phones that are digits, so the whole file decides what a leading digit is.
    """
    numbers = set(filter(_NUMBER.fullmatch, _collect_phones(entries)))
    if not numbers:
        return entries
    prefixes = [list(takewhile(numbers.__contains__, entry.phones[:-1])) for entry in entries]
    phones = {
        p for e, prefix in zip(entries, prefixes, strict=True) for p in e.phones[len(prefix) :]
    }
    if phones <= numbers:  # The phones themselves are numbered.
        prefixes = [list(takewhile(_is_decimal, prefix)) for prefix in prefixes]
    # A probability in a column that every line has is never a phone.
    spoken_prefixes = [p for e, p in zip(entries, prefixes, strict=True) if e.output != ""]
    column_count = min(
        (len(p) if p and _parse_number(p[0]) <= 1 else 0 for p in spoken_prefixes), default=0
    )
    is_sampa = not is_arpabet(phones) and any(map(_SAMPA_SYMBOL.search, phones))
    has_decimals = any(map(_is_decimal, numbers))

    def is_phone(number: str) -> bool:
        is_digit = len(number) == 1 and number != "0"
        return is_digit and (number in phones or (is_sampa and (number > "1" or not has_decimals)))

    def extract_probability(entry: Entry, prefix: list[str]) -> Entry:
        # Only MFA writes several numbers, and it writes four.
        count = min(column_count, 4 if len(prefix) >= 4 else 1)
        count += len(list(takewhile(lambda number: not is_phone(number), prefix[count:])))
        probability = _parse_number(prefix[0]) if prefix[:count] else 1.0
        return entry._replace(phones=entry.phones[count:], probability=probability)

    return list(map(extract_probability, entries, prefixes, strict=True))


def _collect_phones(entries: Iterable[Entry]) -> set[str]:
    return {phone for entry in entries for phone in entry.phones}


def _is_output_or_number(field: str) -> bool:
    return bool(_OUTPUT_SYMBOL.fullmatch(field) or _NUMBER.fullmatch(field))


def _parse_number(field: str) -> float:
    return float(field.replace(",", "."))


def _is_decimal(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field)) and not field.isdigit()


def _unescape_word(word: str) -> str:
    if not _ESCAPED_WORD.fullmatch(word):
        return word
    return unicodedata.normalize("NFC", "_".join(" ".join(split_fields(word)).split()))
