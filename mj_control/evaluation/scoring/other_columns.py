"""Refusing a CSV file in which a column that we do not read decides what the rows mean, as `metric` or `lr` would."""

import array
import re
import shlex

import numpy as np

from mj_control.evaluation.scoring import cells
from mj_control.evaluation.scoring.csv_table import Table
from mj_control.utils.arrays import Array

_SAYS_NOTHING = re.compile(r"(ep|episode)?_?(len|length)|l|index|unnamed_0|")
_EPISODE_NUMBER = re.compile(r"((eval|evaluation|test)_)?(ep|episode)(_(id|index|idx|number|num|seed))?")
_MOST_SHOWN = 4


class OtherColumns:
    """Keeps a hash of each of their cells, and then looks at the rows of each run."""

    def __init__(self, table: Table, ignored: list[str]) -> None:
        self._table = table
        known = {*table.places.values(), *(table.monitor or ())}
        self._places = [
            place
            for place, name in enumerate(table.names)
            if place not in known and name not in ignored and not _SAYS_NOTHING.fullmatch(name)
        ]
        self._episode = next((p for p in self._places if _EPISODE_NUMBER.fullmatch(table.names[p])), None)
        self._points, self._hashes = array.array("d"), array.array("q")

    def see(self, run: int, steps: float, row: list[str]) -> None:
        if self._places:
            self._points.extend((run, steps))
            self._hashes.extend([hash(row[place].strip()) for place in self._places])

    def require_no_split(self) -> None:
        if not self._points:
            return
        runs, steps = np.frombuffer(self._points).reshape(-1, 2).T
        order = runs.argsort(kind="stable")
        runs, steps = runs[order], steps[order]
        columns = dict(
            zip(self._places, np.frombuffer(self._hashes, np.int64).reshape(len(runs), -1)[order].T, strict=True)
        )
        same_run = runs[1:] == runs[:-1]
        columns = {place: values for place, values in columns.items() if (values[1:] != values[:-1])[same_run].any()}

        episodes = columns.pop(self._episode, None) if self._episode is not None else None
        if episodes is not None and "type" not in self._table.places and "env_steps" not in self._table.places:
            raise ValueError(
                f"{self._table.path} lists episodes, and has neither their type nor their steps. If they are those of "
                "one evaluation, give --set type=evaluation. If they are of training, give --set type=training and "
                "--step-column NAME."
            )
        points = _numbered(runs, steps, *([] if episodes is None else [episodes]))
        splitting = [place for place, values in columns.items() if self._splits(place, values, runs, steps, points)]
        if splitting:
            raise ValueError(self._advice(splitting))

    def _splits(self, place: int, values: Array, runs: Array, steps: Array, points: Array) -> bool:
        """Returns whether the rows of a run with one value would be a result of their own."""
        groups = _numbered(runs, values)
        first, last = _spans(groups, steps)
        run_of = np.zeros(len(first), int)
        run_of[groups] = runs
        has_curve = np.less(*_spans(runs.astype(int), steps))[runs.astype(int)]
        # In a curve, a value that stands at a single step, such as the time of day, labels no other curve.
        may_label = ~has_curve | (first < last)[groups]
        if _count(points[may_label], groups[may_label]) > _count(points[may_label]):
            return True

        # Curves that share no step show by overlapping. So does a measure such as `fps`, but it is numbers in no order.
        curves = np.flatnonzero(first < last)
        curves = curves[np.lexsort((first[curves], run_of[curves]))]
        overlap = (run_of[curves[1:]] == run_of[curves[:-1]]) & (first[curves[1:]] < last[curves[:-1]])
        stand_in_blocks = np.count_nonzero(np.diff(groups)) + 1 == len(first)
        return bool(overlap.any()) and (stand_in_blocks or not all(map(cells.is_number, self._some_values(place))))

    def _some_values(self, place: int) -> list[str]:
        found: dict[str, None] = {}
        for row in self._table.rows():
            if row[place].strip():
                found[row[place].strip()] = None
            if len(found) == _MOST_SHOWN:
                break
        return list(found)

    def _advice(self, places: list[int]) -> str:
        names = [self._table.header[place] for place in places]
        name, values = names[0], self._some_values(places[0])
        curve = (
            ""
            if "env_steps" in self._table.places
            else f" If it counts environment steps, give --step-column {shlex.quote(name)}."
        )
        ignoring = " ".join(f"--ignore {shlex.quote(each)}" for each in names)
        shown = ", ".join(each[:40] for each in values)
        keeping, parting = shlex.quote(f"{name}={''.join(values[:1])}"), shlex.quote(f"source={name}")
        return (
            f"{self._table.path}: the rows of one run differ in the column {name!r} ({shown}). Keep some with --where "
            f"{keeping}, or report them apart with --column {parting}.{curve} If they are all episodes to be "
            f"averaged, give {ignoring}."
        )


def _numbered(*columns: Array) -> Array:
    """Returns a number for each row, the same for those that agree in every column."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        numbers = np.unique(numbers * len(column) + np.unique(column, return_inverse=True)[1], return_inverse=True)[1]
    return numbers


def _count(*columns: Array) -> int:
    return int(_numbered(*columns).max(initial=-1)) + 1


def _spans(groups: Array, steps: Array) -> tuple[Array, Array]:
    first, last = np.full(groups.max() + 1, np.inf), np.full(groups.max() + 1, -np.inf)
    np.minimum.at(first, groups, steps)
    np.maximum.at(last, groups, steps)
    return first, last
