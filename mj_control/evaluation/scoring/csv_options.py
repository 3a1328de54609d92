"""What the user says about their CSV files, so that those need no editing."""

import dataclasses
import itertools
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mj_control.evaluation.scoring.cells import COLUMNS, IS_EVALUATION, column_name
from mj_control.evaluation.scoring.logs import Notes, walk
from mj_control.utils import validation

NO_STEPS = "none"  # as `step_column`: the rows of a run are its episodes, whatever else they differ in
BENCHMARKS_REPEAT = "benchmark"  # as `action_repeat`

_FIELD = re.compile(r"(\{\w+\}|\*)")
_MOST_FIELDS = 5  # in the name of one folder or file


@dataclasses.dataclass
class CsvOptions:
    """The keywords of `score` and `report`, with columns named as `column_name` does.

    Each applies to the files that it fits, since a user's own logs often stand beside a clean table of baselines. So
    that no mistake goes unseen, `require_all_used` refuses one that fitted none.
    """

    column: Mapping[str, str] | None = None
    set: Mapping[str, Any] | None = None
    where: Mapping[str, Any] | None = None
    ignore: Any = None
    path_pattern: str | None = None
    step_column: str | None = None
    action_repeat: int | str | None = None

    def __post_init__(self) -> None:
        self.renamed = {_ours(name, "--column"): str(theirs) for name, theirs in (self.column or {}).items()}
        self.constants = {_ours(name, "--set"): str(value) for name, value in (self.set or {}).items()}
        self.wanted = {column_name(name): _as_list(values) for name, values in (self.where or {}).items()}
        self.ignored = list(map(column_name, _as_list(self.ignore)))
        if self.step_column is not None and "env_steps" in self.renamed:
            raise ValueError("--step-column and --column env_steps say the same thing. Give only one.")
        if self.step_column is not None and self.step_column != NO_STEPS:
            self.renamed["env_steps"] = self.step_column
        if self.constants.get("type", "t").strip().lower() not in IS_EVALUATION:
            raise ValueError(f"A type is training or evaluation, not {self.constants['type']!r}.")
        if self.action_repeat not in (None, BENCHMARKS_REPEAT):
            validation.check_int("action_repeat", self.action_repeat, 1)
        self._parts = [
            _FIELD.split(part) for part in re.split(r"[/\\]+", self.path_pattern or "") if part not in ("", ".")
        ]
        if any(re.search("[{}]", "".join(part[::2])) or len(part[1::2]) > _MOST_FIELDS for part in self._parts):
            raise ValueError(
                f"Write --path-pattern like '{{agent}}/{{task}}/seed{{seed}}/*.csv', with at most {_MOST_FIELDS} "
                f"fields between two slashes. This is {self.path_pattern!r}."
            )

        self._unused = {f"--column {name}": f"No file has a column {theirs!r}" for name, theirs in self.renamed.items()}
        self._unused |= {f"--set {name}": f"Every file gives the {name} itself" for name in self.constants}
        self._unused |= {f"--where {name}": f"No file has a column {name!r}" for name in self.wanted}
        self._unused |= {f"--ignore {name}": f"No file has a column {name!r}" for name in self.ignored}
        if self.path_pattern:
            self._unused["--path-pattern"] = f"No file's path ends like {self.path_pattern!r}"
        if self.action_repeat:
            self._unused["--action-repeat"] = "No file has a step column that may count actions"

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "CsvOptions":
        validation.check_keywords("option", keywords, cls)
        return cls(**keywords)

    def note_use(self, option: str) -> None:
        self._unused.pop(option, None)

    def require_all_used(self) -> None:
        for option, reason in self._unused.items():
            raise ValueError(f"{reason}, so {option} does nothing. Correct it, or leave it out.")

    def files_under(self, folder: Path, notes: Notes) -> list[Path]:
        paths = (inner / name for inner, names in walk(folder, notes) for name in sorted(names)) if self._parts else ()
        return [path for path in paths if next(self._readings(path), None) is not None]

    def fields_of(self, path: Path, is_task: Callable[[dict[str, str]], bool]) -> dict[str, str] | None:
        """Returns what the end of a path says, or None if it does not fit the pattern."""
        readings = [dict(each) for each in dict.fromkeys(self._readings(path))]
        if with_a_task := list(filter(is_task, readings)):  # the longest, since "ball_in_cup" ends like "cup"
            longest = max(len(each["task"]) for each in with_a_task)
            readings = [each for each in with_a_task if len(each["task"]) == longest]
        if len(readings) > 1:
            raise ValueError(
                f"{path} fits --path-pattern as {readings[0]} and as {readings[1]}. Spell out more of the pattern."
            )
        if readings:
            self.note_use("--path-pattern")
        return readings[0] if readings else None

    def _readings(self, path: Path) -> Iterator[tuple[tuple[str, str], ...]]:
        names = Path(os.path.abspath(path)).parts[-len(self._parts) :]
        if self._parts and len(names) == len(self._parts):
            for splits in itertools.product(*map(_splits, self._parts, names)):
                fields = tuple(dict.fromkeys(itertools.chain(*splits)))
                if len(fields) == len(dict(fields)):  # a field that stands twice has one value
                    yield fields


def _splits(pieces: list[str], text: str) -> Iterator[tuple[tuple[str, str], ...]]:
    """Yields each way in which text fits pieces that are in turn plain text and a field."""
    plain, *rest = pieces
    if not rest:
        yield from [()] if text == plain else []
    elif text.startswith(plain):
        field, text = rest[0], text.removeprefix(plain)
        for end in range(field != "*", len(text) + 1):
            own = () if field == "*" else ((column_name(field), text[:end]),)
            yield from (own + later for later in _splits(rest[1:], text[end:]))


def _ours(name: str, option: str) -> str:
    if column_name(name) not in COLUMNS:
        raise ValueError(validation.unknown(f"column in {option}:", name, COLUMNS))
    return column_name(name)


def _as_list(values: Any) -> list[str]:
    return [] if values is None else list(map(str, values if isinstance(values, list | tuple | set) else [values]))
