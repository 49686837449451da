"""Escape text so that LaTeX compiles it with any engine, and without any package."""

import re
import unicodedata

UNICODE_PREAMBLE = r"""% This table has characters that pdfLaTeX's default fonts lack.
% They require XeLaTeX or LuaLaTeX with a font that has them or, for IPA, \usepackage{tipa}.
% Otherwise each is printed as its Unicode code point, such as [U+0283].
\providecommand{\vsrfallback}[2]{\ifnum0\ifdefined\textipa\ifx\relax#2\relax\else1\fi\fi=1
  \textipa{#2}\else{[U+#1]}\fi}%
\providecommand{\vsrchar}[2]{\ifnum0\ifdefined\Umathcode\iffontchar\font"#1 1\fi\fi=1
  \char"#1\relax\else\vsrfallback{#1}{#2}\fi}%"""
UNICODE_MACRO = r"\vsrchar"

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the `\\` that ends a row, these two would be parsed as its options.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
}
_DEFAULT_FONT_CHARACTERS = "ßæœøłıÆŒØŁ–—‘’“”¡¿çÇşŞğĞčČšŠžŽřŘěĚňŇćĆńŃśŚźŹżŻőŐűŰİ"
_ACCENTED_LATIN_1 = re.compile("[À-ÅÈ-ÏÑ-ÖÙ-Ýà-åè-ïñ-öù-ýÿ]")
_TIPA_CODES = dict(
    zip(
        "ɑβɕðɛɸɣɦɪʝʁʎɱŋɔʔʕɾʃθʊʋɯχʏʒʉɨʌɜɥɐɒɤɵɘəːˑɡ",
        "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@:;g",
        strict=True,
    )
) | {"ɹ": r"\*r", "ɲ": r"\textltailn", "ɚ": r"\textrhookschwa", "ʰ": r"\super{h}"}


def escape_latex(text: str) -> str:
    """Return `text` as LaTeX. If the result has `UNICODE_MACRO`, it needs `UNICODE_PREAMBLE`."""
    return "".join(map(_escape_character, unicodedata.normalize("NFC", text)))


def _escape_character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isspace():
        return " "
    if (
        " " <= character <= "~"
        or character in _DEFAULT_FONT_CHARACTERS
        or _ACCENTED_LATIN_1.match(character)
    ):
        return character
    return f"{UNICODE_MACRO}{{{ord(character):04X}}}{{{_TIPA_CODES.get(character, '')}}}"
