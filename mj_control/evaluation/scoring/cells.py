"""The cells of a user's CSV file: numbers as spreadsheets write them, and the names of columns.

Each function for a number raises a ValueError that says what is wrong with the text.
"""

import math
import re
from collections.abc import Hashable, Sequence

_SPACES = re.compile(r"[\s'\u2019_]")  # all are used between thousands
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_EITHER = re.compile(r"[-+]?[1-9][.,]\d{3}")  # a little over one, or a few thousand: both are possible returns
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_FACTORS = {"k": 1e3, "m": 1e6}
_MOST_STEPS = 1e15


NO_STEPS = "none"  # as `step_column`: the rows of a run are its episodes, whatever else they differ in

# Stable-Baselines3's, RLlib's, and those of Weights & Biases. Where a file has several, the first of these is taken.
USUAL_STEP_NAMES = (
    *("time_total_timesteps", "total_timesteps", "num_timesteps", "timesteps"),
    *("env_runners_num_env_steps_sampled_lifetime", "num_env_steps_sampled_lifetime", "num_env_steps_sampled"),
    *("timesteps_total", "global_step", "trainer_global_step", "step"),
)
LIKE_STEPS = re.compile(r"((env|environment|total|global|agent|train|training|num)_?)?(time_?)?(step|frame)s?")

_SYNONYMS = {"episode_return": "return", "episode_type": "type", "distraction": "distractions"}
_OF_ONE_EPISODE = re.compile(r"(ep|episode)?_?(len|length)|l")
_EPISODE_NUMBER = re.compile(
    r"((eval|evaluation|test)_)?(ep|episode)(_(id|index|idx|number|num|seed))?|index|unnamed_0|"
)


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
        raise ValueError("is not a number. Mend it, or delete the row")
    return float(text)


def column_name(cell: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", cell.lower()))
    return _SYNONYMS.get(name, name)


class UnknownColumns:
    """Notices columns in which the rows that would be averaged into one figure differ."""

    def __init__(self, header: Sequence[str], places: Sequence[int]) -> None:
        self._header = header
        self._places = [place for place in places if not _OF_ONE_EPISODE.fullmatch(column_name(header[place]))]
        self._last: dict[Hashable, tuple[float, Sequence[str]]] = {}
        self._only_rise: dict[int, bool] = {}  # for each that differs

    def __bool__(self) -> bool:
        return bool(self._places)

    def see(self, run: Hashable, steps: float, row: Sequence[str]) -> None:
        (earlier_steps, earlier), self._last[run] = self._last.get(run, (steps, row)), (steps, row)
        for place in self._places if steps == earlier_steps else ():
            if row[place].strip() != earlier[place].strip() and self._only_rise.get(place, True):
                self._only_rise[place] = _rises(earlier[place], row[place])

    def rising(self) -> list[str]:
        """Returns those that count upwards in every run, as the axis of a learning curve does."""
        return [
            self._header[p].strip() for p, rises in self._only_rise.items() if rises and not self._numbers_episodes(p)
        ]

    def differing(self, has_steps: bool) -> list[str]:
        places = (place for place in self._only_rise if not (has_steps and self._numbers_episodes(place)))
        return [name for place in places if (name := self._header[place].strip())]

    def _numbers_episodes(self, place: int) -> bool:
        return bool(_EPISODE_NUMBER.fullmatch(column_name(self._header[place])))


def _rises(earlier: str, later: str) -> bool:
    try:
        return to_steps(later) > to_steps(earlier) >= 0
    except ValueError:
        return False
