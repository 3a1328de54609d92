"""Any text as LaTeX that prints it, under pdflatex and without packages."""

import re
import unicodedata

from pylatexenc.latexencode import UnicodeToLatexEncoder

_encode = UnicodeToLatexEncoder(replacement_latex_protection="braces-after-macro").unicode_to_latex

# The library's commands for other characters may need packages or fonts.
_SYMBOLS = "\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}×µ…±²³ßæÆøØłŁ"
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
# LaTeX's own fonts show the first three as other signs. At the start of a row, the last two would join the \\ before.
_OVERRIDES = {"|": r"\textbar{}", '"': r"\texttt{\char34}", "`": r"\`{}", "[": "{[}", "*": "{*}"}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def escape(text: str) -> str:
    """A character that LaTeX's own fonts lack would stop the compilation, so it is shown by its code, as U+4E2D."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # which would join into a dash or a quotation mark


def _character(character: str) -> str:
    if character in _OVERRIDES:
        return _OVERRIDES[character]
    if character.isspace() or not character.isprintable():
        return " "
    if character.isascii() or character in _SYMBOLS + _GREEK:
        return _encode(character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return rf"\texttt{{<U+{ord(character):04X}>}}"
