"""The cells of a user's CSV file: numbers as spreadsheets write them, and the names of columns.

Each function for a number raises a ValueError that says what is wrong with the text.
"""

import math
import re

_SPACES = re.compile(r"[\s'\u2019_]")  # all are used between thousands
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_EITHER = re.compile(r"[-+]?[1-9][.,]\d{3}")  # a little over one, or a few thousand: both are possible returns
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_FACTORS = {"k": 1e3, "m": 1e6}
_MOST_STEPS = 1e15

COLUMNS = ("agent", "source", "observation", "domain", "task", "seed", "env_steps", "return", "distractions", "type")
IS_EVALUATION = dict.fromkeys(("training", "train", "t"), 0.0) | dict.fromkeys(("evaluation", "eval", "e", "test"), 1.0)
_SYNONYMS = {"episode_return": "return", "episode_type": "type", "distraction": "distractions"}


def decimal_mark(text: str) -> str | None:
    """Returns the mark that a return proves its file to use, if it proves any."""
    text = _compact(text)
    marks = re.findall("[.,]", text)
    return None if not marks or _EITHER.fullmatch(text) else marks[-1]


def to_return(text: str, mark: str | None) -> float:
    """Reads a return, given the file's decimal mark if that is known."""
    compact = _compact(text)
    if mark is None and _EITHER.fullmatch(compact):
        raise ValueError("could be a fraction or thousands. Write it with no mark for thousands, or with more decimals")
    whole, _, fraction = compact.partition(mark or ".")
    return _to_float(f"{_ungrouped(whole)}.{fraction}" if fraction else _ungrouped(whole))


def to_steps(text: str) -> float:
    """Reads a whole number such as 500000, 500,000, 5e5 or 500k. An empty cell gives -1."""
    compact = _compact(text).lower()
    if not compact:
        return -1
    if compact[-1] in _FACTORS:
        steps = round(_to_float(compact[:-1].replace(",", ".")) * _FACTORS[compact[-1]], 3)
    else:
        steps = _to_float(_ungrouped(re.sub(r"[.,]0{1,2}$", "", compact)).replace(",", "."))
    if not 0 <= steps < _MOST_STEPS or steps % 1:
        raise ValueError("is not a whole number of steps")
    return steps


def to_seed(text: str) -> str:
    """A seed is only a label, but 1, 01 and 1.0 are the same one."""
    number = re.fullmatch(r"0*(\d+)([.,]0{1,2})?", text.strip())
    return number[1] if number else text.strip()


def _compact(text: str) -> str:
    return _SPACES.sub("", text).replace("\u2212", "-")


def _ungrouped(text: str) -> str:
    return re.sub("[.,]", "", text) if _GROUPED.fullmatch(text) else text


def _to_float(text: str) -> float:
    if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        raise ValueError("is not a number. Correct it, or delete the row")
    return float(text)


def column_name(cell: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", cell.lower()))
    return _SYNONYMS.get(name, name)


def same(cell: str, wanted: str) -> bool:
    """Returns whether a cell has a value, in any letter case, or as a number in any spelling."""
    cell, wanted = cell.strip().casefold(), wanted.strip().casefold()
    return cell == wanted or (
        is_number(cell) and is_number(wanted) and float(cell.replace(",", ".")) == float(wanted.replace(",", "."))
    )


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip().replace(",", ".")))
