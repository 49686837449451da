"""The tokens of HTK's text macro files: tags such as `<MEAN>` and `~h`, each with its values."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vsr_htk.htk.strings import split_fields
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text

END_OF_FILE = "the end of the file"
_TAG = re.compile(r'(<\w+>|~[a-z])(\s*"[^"\n]*"[^<~]*|[^<~]*)')


class MacroScanner:
    """`tag` is the current tag and `body` is the text that follows it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path)
        self.position = self.end = len(self.text) - len(self.text.lstrip())
        self.advance_tag()

    def advance_tag(self) -> None:
        self.position = self.end
        if match := _TAG.match(self.text, self.position):
            tag, self.body = match.groups()
            self.tag = tag if tag[0] == "~" else tag.upper()
            self.end = match.end()
        elif self.position < len(self.text):
            raise self.make_error("is not a text file of HTK models")
        else:
            self.tag, self.body = END_OF_FILE, ""

    def make_error(self, cause: str) -> InputError:
        return InputError(self.path, cause, self.text.count("\n", 0, self.position) + 1)

    def expect_tag(self, tag: str) -> None:
        if self.tag != tag:
            raise self.make_error(f"expected {tag} but found {self.tag}")

    def parse_numbers(self, tag: str) -> np.ndarray:
        self.expect_tag(tag)
        try:
            values = np.fromstring(self.body, sep=" ") if self.body.strip() else np.zeros(0)
        except ValueError:
            values = np.zeros(0)
        if not len(values) or not np.abs(values).max() < 1e38:
            raise self.make_error(f"{tag} must be followed by finite numbers")
        return values

    def check_integer(self, value: float, maximum: int, minimum: int = 1) -> int:
        if not minimum <= value <= maximum or value % 1:
            raise self.make_error(
                f"{self.tag} needs an integer from {minimum} to {maximum}, not {value:g}"
            )
        return int(value)

    def parse_integer(self, tag: str, maximum: int, minimum: int = 1) -> int:
        value = self.check_integer(self.parse_numbers(tag)[0], maximum, minimum)
        self.advance_tag()
        return value

    def parse_name(self) -> str:
        if len(fields := split_fields(self.body)) != 1 or not fields[0]:
            raise self.make_error(f"{self.tag} must be followed by one name")
        return fields[0]

    def parse_new_name(self, definitions: dict) -> str:
        if (name := self.parse_name()) in definitions:
            raise self.make_error(f"{name} is defined twice")
        self.advance_tag()
        return name

    def parse_macro_reference[Part](self, definitions: Mapping[str, Part]) -> Part:
        if (name := self.parse_name()) not in definitions:
            raise self.make_error(f"{name} is used before it is defined")
        self.advance_tag()
        return definitions[name]
