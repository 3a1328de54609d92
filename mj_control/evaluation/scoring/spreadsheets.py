"""Reading results from users' CSV files."""

import array
import csv
import dataclasses
import functools
import itertools
import operator
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np

from mj_control.evaluation.runs.conditions import Condition
from mj_control.evaluation.runs.run_folder import EVALUATION, TRAINING
from mj_control.evaluation.scoring import cells
from mj_control.evaluation.scoring.benchmarks import HIGHEST_RETURN
from mj_control.evaluation.scoring.cells import LIKE_STEPS, NO_STEPS, USUAL_STEP_NAMES, UnknownColumns, column_name
from mj_control.evaluation.scoring.logs import NEARLY, SHEET, Log, Notes
from mj_control.suite import AmbiguousTaskError, UnknownTaskError, canonical_task
from mj_control.suite.wrappers import Distractions
from mj_control.utils import memory, validation
from mj_control.utils.arrays import Array

MAX_BYTES = 500_000_000
MAX_LINE = 1_000_000  # characters
MAX_COLUMNS = 16_384  # as in Excel

_COLUMNS = ("agent", "source", "observation", "domain", "task", "seed", "env_steps", "return", "distractions", "type")
_REQUIRED = ("agent", "task", "seed", "return")
_IS_EVALUATION = dict.fromkeys((TRAINING, "train", "t"), 0.0) | dict.fromkeys((EVALUATION, "eval", "e", "test"), 1.0)
_EPISODE_STEPS = HIGHEST_RETURN  # since a step's reward is at most 1
_MAY_BE_TRAINING = (
    "Rows at most 1,000 steps apart were each taken for a whole evaluation. "
    "If they are training episodes, add a column `type` that says training, for"
)
_LINES_ABOVE_HEADER = 50
_BYTES_IN_MEMORY = 1  # for each of the file's, at the least
_DELIMITERS = ",;\t|"
_LONGEST_NAME = 1000  # of a column that we know, spaces and all
_Value = TypeVar("_Value")


class _Key(NamedTuple):
    agent: str
    source: str | None
    observation: str | None
    has_steps: bool
    task: str
    distractions: Condition | None


class Spreadsheets:
    """Collects the rows of several files. The same agent, task and seed in two files is the same run."""

    def __init__(self, notes: Notes, step_column: str | None = None) -> None:
        self._notes, self._step_column = notes, step_column
        self._tables: dict[_Key, _Rows] = {}

    def read(self, path: Path) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path} is larger than {MAX_BYTES // 10**6} MB. Give a row for each seed, not each step.")
        memory.require_room(f"bytes in {path}", path.stat().st_size, _BYTES_IN_MEMORY, "Give fewer rows")
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                _Sheet(path, file, self._tables, self._notes, self._step_column).read()
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None

    def logs(self) -> Iterator[Log]:
        """Yields each run, as a run folder with the same episodes would."""
        for key, rows in self._tables.items():
            table = np.frombuffer(rows.values).reshape(-1, 4)
            if len(rows.file_starts) > 1 and _have_rows_in_common(np.split(table[:, :2], rows.file_starts[1:])):
                self._notes.add("Several files have the same seeds, which were taken as one run, of", key.agent)
            table = table[np.lexsort((table[:, 1], table[:, 0]))]
            for seed, run in zip(rows.seeds, np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1), strict=True):
                log = _log_of(key, rows, seed, *run.T[1:])
                if log.has_means and not log.setting("has_types") and _is_as_dense_as_training(log.env_steps):
                    self._notes.add(_MAY_BE_TRAINING, key.agent)
                yield dataclasses.replace(log, condition=key.distractions)


def _is_as_dense_as_training(steps: Array) -> bool:
    return len(steps) > 1 and bool((np.diff(steps, prepend=0) * NEARLY <= _EPISODE_STEPS).all())


def _condition_of(cell: str, notes: Notes) -> Condition:
    try:
        return Condition.named(Distractions.of(cell.strip() or None))
    except ValueError:
        notes.add("These distractions are not known here, and their rows are kept apart", repr(cell.strip()))
        return Condition(" ".join(cell.split()).lower())


def _log_of(key: _Key, rows: "_Rows", seed: str, steps: Array, returns: Array, types: Array) -> Log:
    """Rows are evaluations unless their type says otherwise.

    A run with no training episodes, most of whose rows are alone at their steps, is a curve of evaluations' means.
    """
    steps, has_types, is_evaluation = np.maximum(steps, 0), not np.isnan(types).all(), types != 0
    has_means = bool(is_evaluation.all() and np.median(np.unique(steps, return_counts=True)[1]) == 1)
    trained = np.maximum.accumulate(np.where(is_evaluation, 0, steps))
    settings = {**key._asdict(), "seed": int(seed) if seed.isdecimal() else seed}
    header = {"format": SHEET, "kind": TRAINING if key.has_steps else EVALUATION, "fingerprints": {}, "started": 0}
    header["settings"] = settings | {"has_types": has_types, "has_means": has_means}
    lengths, unknown = np.diff(trained, prepend=0), np.zeros(len(steps))
    return Log(
        rows.path, header, key.task, returns, lengths, is_evaluation, steps, unknown, steps[-1], unknown, rows.marks
    )


class _Rows:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.marks: tuple[str, ...] = ()
        self.seeds: dict[str, int] = {}
        self.values = array.array("d")  # for each row: run, steps, return, and whether it is an evaluation or else NaN
        self.file_starts: list[int] = []


class _Sheet:
    def __init__(
        self, path: Path, file: IO[str], tables: dict[_Key, _Rows], notes: Notes, step_column: str | None
    ) -> None:
        self._path, self._file, self._tables, self._notes, self._step_column = path, file, tables, notes, step_column
        self._delimiter, self._header_line, self._header = self._find_header()
        self._line = self._header_line
        self._names = self._named_columns()
        self._touched: set[_Rows] = set()

    def read(self) -> None:
        mark, names = self._decimal_mark(), self._names
        table_of, to_steps = functools.cache(self._table_of), functools.lru_cache(1 << 16)(cells.to_steps)
        to_seed = functools.lru_cache(1 << 16)(cells.to_seed)
        has_types = "type" in names and all(row[9].strip().lower() in _IS_EVALUATION for row, _ in self._rows())
        known = _COLUMNS if has_types else _COLUMNS[:-1]
        unknown = UnknownColumns(self._header, [place for place, name in enumerate(names) if name not in known])
        for row, whole_row in self._rows():
            steps = self._parsed("env_steps", to_steps, row[6])
            table, seed = table_of(*row[:5], steps >= 0, row[8]), to_seed(row[5])
            run = table.seeds.setdefault(seed, len(table.seeds))
            if "" in table.seeds and len(table.seeds) > 1:
                raise self._error("some rows of this agent and task have a seed, and others none. Fill every one in")
            kind = _IS_EVALUATION[row[9].strip().lower()] if has_types else np.nan
            table.values.extend((run, steps, self._parsed("return", cells.to_return, row[7], mark), kind))
            if unknown:
                unknown.see((table, run), steps, whole_row)
        if not self._touched:
            raise ValueError(f"{self._path} has no rows below its header.")
        if self._step_column != NO_STEPS:
            self._speak_of(unknown, "env_steps" in names)

    def _speak_of(self, unknown: UnknownColumns, has_steps: bool) -> None:
        if not has_steps and (name := next(iter(unknown.rising()), None)) is not None:
            raise ValueError(
                f"{self._path}: the rows of one run differ in the column {name!r}, so they may be a learning curve. "
                f"If it counts environment steps, give --step-column {shlex.quote(name)}. If the rows are episodes of "
                f"one evaluation, give --step-column {NO_STEPS}."
            )
        for name in unknown.differing(has_steps):
            fix = (
                ""
                if has_steps
                else f". For a learning curve give --step-column, and for episodes --step-column {NO_STEPS}"
            )
            self._notes.add(
                f"Rows of one run that differ in the column {name!r} were taken for its episodes{fix}", self._path
            )
            for rows in self._touched:
                rows.marks += (f"pools rows that differ in {name!r}",)

    def _named_columns(self) -> list[str]:
        """Returns the header in our names. The column that counts steps, if any does, is `env_steps`."""
        names = [column_name(cell) for cell in self._header]
        for name in _COLUMNS[:-1]:
            if names.count(name) > 1:
                raise self._error(f"two columns are named {name!r}. Delete or rename one")
        if self._step_column == NO_STEPS:
            return names
        spelt = [cell.strip() for cell in self._header]
        if self._step_column is not None and column_name(self._step_column) in names:
            exact = self._step_column.strip() in spelt
            place = spelt.index(self._step_column.strip()) if exact else names.index(column_name(self._step_column))
        elif "env_steps" in names:  # as one of several files may have
            return names
        elif self._step_column is not None:
            raise self._error(validation.unknown("step column", self._step_column, spelt).removesuffix("."))
        elif usual := [name for name in USUAL_STEP_NAMES if name in names]:
            place = names.index(usual[0])
            self._notes.add(
                f"The column {spelt[place]!r} is taken to count environment steps, repeats included, in", self._path
            )
        else:
            if like_steps := [name for name in names if LIKE_STEPS.fullmatch(name)]:
                name = like_steps[0]
                raise self._error(
                    f"the column {name!r} may or may not be the budget. If it counts environment steps of training, "
                    f"action repeats included, give --step-column {name}. If not, give --step-column {NO_STEPS}"
                )
            return names
        return [
            "env_steps" if at == place else f"{name} too" if name == "env_steps" else name
            for at, name in enumerate(names)
        ]

    def _find_header(self) -> tuple[str, int, list[str]]:
        lines = list(itertools.islice(self._lines(), _LINES_ABOVE_HEADER))
        for number, line in enumerate(lines, 1):
            if max(map(line.count, _DELIMITERS)) >= MAX_COLUMNS:
                raise ValueError(f"{self._path}, row {number}: it has more than {MAX_COLUMNS:,} cells, the limit.")
        candidates = [
            (delimiter, number, [column_name(cell) for cell in line.split(delimiter) if len(cell) < _LONGEST_NAME])
            for number, line in enumerate(lines or [""], 1)
            for delimiter in _DELIMITERS
        ]
        delimiter, number, names = max(candidates, key=lambda candidate: len({*candidate[2]} & {*_REQUIRED}))
        if missing := [name for name in _REQUIRED if name not in names]:
            raise ValueError(
                f"{self._path} has no column {missing[0]!r}. Its header must name agent, task (or domain and task), "
                "seed and return, and may name env_steps, source, observation and distractions."
            )
        header = next(csv.reader(lines[number - 1 : number], delimiter=delimiter, skipinitialspace=True))
        return delimiter, number, header

    def _lines(self) -> Iterator[str]:
        self._file.seek(0)
        for number, line in enumerate(iter(functools.partial(self._file.readline, MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise ValueError(f"{self._path}, row {number}: it has more than {MAX_LINE:,} characters, the limit.")
            yield line

    def _rows(self) -> Iterator[tuple[tuple[str, ...], list[str]]]:
        """Yields each row's cells in the order of `_COLUMNS`, with empty ones for absent columns, and as they stand."""
        names, self._line = self._names, self._header_line
        width = max(place for place, name in enumerate(names) if name) + 1
        pick = operator.itemgetter(*(names.index(name) if name in names else -1 for name in _COLUMNS))
        body = itertools.islice(self._lines(), self._header_line, None)
        reader = csv.reader(body, delimiter=self._delimiter, skipinitialspace=True)
        try:
            for row in reader:
                self._line = self._header_line + reader.line_num
                if len(row) > width and "".join(row[width:]).strip():
                    raise self._error(
                        f"it has more cells than the header. Quote cells with {self._delimiter!r} in them"
                    )
                if "".join(row).strip() and row != self._header:  # files that were joined repeat it
                    padded = row + [""] * max(1, len(names) + 1 - len(row))
                    yield pick(padded), padded
        except csv.Error as error:
            raise self._error(f"after it, {error}. Look for a quote that is not closed") from None

    def _decimal_mark(self) -> str | None:
        shown = (mark for row, _ in self._rows() if (mark := cells.decimal_mark(row[7])))
        first = next(shown, None)
        return first or self._plain_mark()

    def _plain_mark(self) -> str | None:
        """Programs write 1.000 for one. Only where semicolons part the cells may it be a thousand."""
        has_commas = any("," in row[7] for row, _ in self._rows())
        return None if has_commas or self._delimiter == ";" else "."

    def _table_of(
        self, agent: str, source: str, observation: str, domain: str, task: str, has_steps: bool, distractions: str
    ) -> _Rows:
        if not agent.strip() or not task.strip():
            raise self._error(f"the {'task' if agent.strip() else 'agent'} is empty. Fill it in, or delete the row")
        try:
            repeats_domain = task.strip().lower().startswith(tuple(domain.strip().lower() + mark for mark in "-_ "))
            name = canonical_task(task if repeats_domain or not domain.strip() else f"{domain}-{task}")
        except AmbiguousTaskError as error:
            raise self._error(str(error).removesuffix(".")) from None
        except UnknownTaskError as error:
            raise self._error(f"{error} For a task of your own, give --import") from None
        shown = _condition_of(distractions, self._notes) if "distractions" in self._names else None
        key = _Key(agent.strip(), source.strip() or None, observation.strip().lower() or None, has_steps, name, shown)
        rows = self._tables.setdefault(key, _Rows(self._path))
        if rows not in self._touched:
            self._touched.add(rows)
            rows.file_starts.append(len(rows.values) // 4)
        return rows

    def _parsed(self, column: str, parse: Callable[..., _Value], text: str, *options: Any) -> _Value:
        try:
            return parse(text, *options)
        except ValueError as error:
            raise self._error(f"the {column} {text[:40]!r} {error}") from None

    def _error(self, cause: str) -> ValueError:
        return ValueError(f"{self._path}, row {self._line}: {cause}.")


def _have_rows_in_common(tables: list[Array]) -> bool:
    distinct = [np.unique(table, axis=0) for table in tables]
    return len(np.unique(np.concatenate(distinct), axis=0)) < sum(map(len, distinct))
