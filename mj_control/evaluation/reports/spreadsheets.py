"""Reading results from users' CSV files."""

import array
import csv
import functools
import itertools
import operator
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from mj_control.evaluation.reports import cells
from mj_control.evaluation.reports.series import Identity, Series, Table
from mj_control.evaluation.scoring.logs import Notes
from mj_control.suite import AmbiguousTaskError, UnknownTaskError, canonical_task

MAX_BYTES = 500_000_000

_COLUMNS = ("agent", "source", "observation", "domain", "task", "seed", "env_steps", "return")
_REQUIRED = ("agent", "task", "seed", "return")
_SYNONYMS = {"episode_return": "return"}
_LIKE_STEPS = re.compile(r"((env|environment|total|global|agent|train|training|num)_?)?(time_?)?(step|frame)s?")
_LINES_ABOVE_HEADER = 50
_Value = TypeVar("_Value")


class Spreadsheets:
    """Collects the rows of several files. The same agent, task and seed in two files is the same run."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._tables: dict[tuple[Identity, str], _Rows] = {}

    def read(self, path: Path) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path} is larger than {MAX_BYTES // 10**6} MB. Give a row for each seed, not each step.")
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                _Sheet(path, file, self._tables).read()
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None

    def series(self) -> list[Series]:
        found: dict[Identity, Series] = {}
        for (identity, task), rows in self._tables.items():
            run, steps, returns = np.frombuffer(rows.values).reshape(-1, 3).T
            points = [np.unique(part) for part in np.split(run + 1j * steps, rows.file_starts[1:])]
            if len(points) > 1 and len(np.unique(np.concatenate(points))) < sum(map(len, points)):
                self._notes.add("Several files have the same seeds, which were averaged, of", identity.agent)
            found.setdefault(identity, Series(identity, {})).tasks[task] = Table(task, run.astype(int), steps, returns)
        return list(found.values())


class _Rows:
    def __init__(self) -> None:
        self.seeds: dict[str, int] = {}
        self.values = array.array("d")  # run, steps and return, for each row
        self.file_starts: list[int] = []


class _Sheet:
    def __init__(self, path: Path, file: IO[str], tables: dict[tuple[Identity, str], _Rows]) -> None:
        self._path, self._file, self._tables = path, file, tables
        self._delimiter, self._header_line, self._header = self._find_header()
        self._line = self._header_line
        self._touched: set[_Rows] = set()

    def read(self) -> None:
        mark = self._decimal_mark()
        table_of, to_steps = functools.cache(self._table_of), functools.lru_cache(1 << 16)(cells.to_steps)
        to_seed = functools.lru_cache(1 << 16)(cells.to_seed)
        count = 0
        for row in self._rows():
            steps = self._parsed("env_steps", to_steps, row[6])
            table, seed = table_of(*row[:5], steps >= 0), to_seed(row[5])
            run = table.seeds.setdefault(seed, len(table.seeds))
            if "" in table.seeds and len(table.seeds) > 1:
                raise self._error("some rows of this agent and task have a seed, and others none. Fill every one in")
            table.values.extend((run, steps, self._parsed("return", cells.to_return, row[7], mark)))
            count += 1
        if not count:
            raise ValueError(f"{self._path} has no rows below its header.")

    def _find_header(self) -> tuple[str, int, list[str]]:
        lines = list(itertools.islice(self._file, _LINES_ABOVE_HEADER))
        candidates = [
            (delimiter, number, [_column_name(cell) for cell in line.split(delimiter)])
            for number, line in enumerate(lines or [""], 1)
            for delimiter in ",;\t|"
        ]
        delimiter, number, names = max(candidates, key=lambda candidate: len({*candidate[2]} & {*_REQUIRED}))
        if missing := [name for name in _REQUIRED if name not in names]:
            raise ValueError(
                f"{self._path} has no column {missing[0]!r}. Its header must name agent, task (or domain and task), "
                "seed and return, and may name env_steps, source and observation."
            )
        header = next(csv.reader(lines[number - 1 : number], delimiter=delimiter, skipinitialspace=True))
        return delimiter, number, header

    def _rows(self) -> Iterator[tuple[str, ...]]:
        """Yields the cells of each row in the order of `_COLUMNS`, with empty ones for columns that are not there."""
        names, self._line = [_column_name(cell) for cell in self._header], self._header_line
        for name in (name for name in _COLUMNS if names.count(name) > 1):
            raise self._error(f"two columns are named {name!r}. Delete or rename one")
        for name in (name for name in names if _LIKE_STEPS.fullmatch(name) and "env_steps" not in names):
            raise self._error(
                f"the column {name!r} may or may not be the budget. If it counts environment steps of training, "
                "action repeats included, rename it env_steps. If not, give it another name, or delete it"
            )
        width = max(place for place, name in enumerate(names) if name) + 1
        pick = operator.itemgetter(*(names.index(name) if name in names else -1 for name in _COLUMNS))
        self._file.seek(0)
        body = itertools.islice(self._file, self._header_line, None)
        reader = csv.reader(body, delimiter=self._delimiter, skipinitialspace=True)
        try:
            for row in reader:
                self._line = self._header_line + reader.line_num
                if len(row) > width and "".join(row[width:]).strip():
                    raise self._error(
                        f"it has more cells than the header. Quote cells with {self._delimiter!r} in them"
                    )
                if "".join(row).strip() and row != self._header:  # files that were joined repeat it
                    yield pick(row + [""] * max(1, width + 1 - len(row)))
        except csv.Error as error:
            raise self._error(f"after it, {error}. Look for a quote that is not closed") from None

    def _decimal_mark(self) -> str | None:
        shown = (mark for row in self._rows() if (mark := cells.decimal_mark(row[7])))
        first = next(shown, None)
        return first or self._plain_mark()

    def _plain_mark(self) -> str | None:
        """Programs write 1.000 for one. Only where semicolons part the cells may it be a thousand."""
        has_commas = any("," in row[7] for row in self._rows())
        return None if has_commas or self._delimiter == ";" else "."

    def _table_of(self, agent: str, source: str, observation: str, domain: str, task: str, has_steps: bool) -> _Rows:
        if not agent.strip() or not task.strip():
            raise self._error(f"the {'task' if agent.strip() else 'agent'} is empty. Fill it in, or delete the row")
        kind = observation.strip().lower() or None
        identity = Identity(agent.strip(), "{}", source.strip() or None, kind, has_steps, None)
        try:
            repeats_domain = task.strip().lower().startswith(tuple(domain.strip().lower() + mark for mark in "-_ "))
            name = canonical_task(task if repeats_domain or not domain.strip() else f"{domain}-{task}")
        except AmbiguousTaskError as error:
            raise self._error(str(error).removesuffix(".")) from None
        except UnknownTaskError as error:
            raise self._error(f"{error} For a task of your own, give --import") from None
        rows = self._tables.setdefault((identity, name), _Rows())
        if rows not in self._touched:
            self._touched.add(rows)
            rows.file_starts.append(len(rows.values) // 3)
        return rows

    def _parsed(self, column: str, parse: Callable[..., _Value], text: str, *options: Any) -> _Value:
        try:
            return parse(text, *options)
        except ValueError as error:
            raise self._error(f"the {column} {text[:40]!r} {error}") from None

    def _error(self, cause: str) -> ValueError:
        return ValueError(f"{self._path}, row {self._line}: {cause}.")


def _column_name(cell: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", cell.lower()))
    return _SYNONYMS.get(name, name)
