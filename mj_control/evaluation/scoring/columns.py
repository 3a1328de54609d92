"""What the columns of a user's CSV file are, and what those that we do not know may hide."""

import re
from collections.abc import Hashable, Sequence

from mj_control.evaluation.scoring import cells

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
        return cells.to_steps(later) > cells.to_steps(earlier) >= 0
    except ValueError:
        return False
