"""HTK's string quoting rules, and generated symbols that need no quoting."""

import hashlib
import re

_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z!_<][!#-&(-\[\]-~]*")
_FIELD = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])+)\1|((?:\\.|\S)+)""")
_QUOTE_OR_BACKSLASH = re.compile(r"""["'\\]""")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_MAX_SYMBOL_LENGTH = 48


def split_fields(line: str) -> list[str]:
    """Split `line` at whitespace, interpreting quotes, backslashes and octal escapes."""
    if not _QUOTE_OR_BACKSLASH.search(line):
        return line.split()
    return [_unescape_field(quoted or unquoted) for _, quoted, unquoted in _FIELD.findall(line)]


def quote_name(name: str) -> str:
    """Quote and escape `name` where necessary, so that HTK reads it back unchanged."""
    if _NEEDS_NO_QUOTES.fullmatch(name):
        return name
    characters = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:03o}"
        for byte in name.encode()
    )
    return f'"{"".join(characters)}"'


def make_symbol(text: str) -> str:
    """Return a short identifier of lower-case letters, digits and underscores, unique to `text`.

    The identifier is valid unquoted in every HTK file format and on every file system. A lower-case
    alphanumeric word is returned unchanged. Any other text becomes a slug followed by a hash.
    """
    if len(text) <= _MAX_SYMBOL_LENGTH and re.fullmatch(r"[a-z][a-z0-9]*", text):
        return text
    slug = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:_MAX_SYMBOL_LENGTH]
    digest = hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:8]
    return f"{slug if slug[:1].isalpha() else 'x' + slug}_{digest}"


def _unescape_field(field: str) -> str:
    def decode_escape(match: re.Match[bytes]) -> bytes:
        return bytes([int(match[1], 8)]) if len(match[1]) == 3 else match[1]

    return _ESCAPE.sub(decode_escape, field.encode()).decode(errors="backslashreplace")
