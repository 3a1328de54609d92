"""Turning the rows of users' CSV files into runs. Where a file could mean two figures, it is refused."""

import array
import collections
import functools
import itertools
import operator
import shlex
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mj_control import suite
from mj_control.evaluation.runs.conditions import Condition
from mj_control.evaluation.runs.run_folder import EVALUATION, TRAINING
from mj_control.evaluation.scoring import cells
from mj_control.evaluation.scoring.benchmarks import Benchmark
from mj_control.evaluation.scoring.cells import IS_EVALUATION
from mj_control.evaluation.scoring.csv_options import BENCHMARKS_REPEAT, NO_STEPS, CsvOptions
from mj_control.evaluation.scoring.csv_table import Table
from mj_control.evaluation.scoring.logs import SHEET, Log, Notes
from mj_control.evaluation.scoring.other_columns import OtherColumns
from mj_control.suite import AmbiguousTaskError, UnknownTaskError, task_names
from mj_control.suite.wrappers import Distractions
from mj_control.utils import memory
from mj_control.utils.arrays import Array

MAX_BYTES = 500_000_000

_BYTES_IN_MEMORY = 1  # for each of the file's, at the least
_DENSE_STEPS = 4500  # rows that are closer than this may be one for every few episodes of training
_Value = TypeVar("_Value")


class _Key(NamedTuple):
    agent: str
    source: str | None
    observation: str | None
    has_steps: bool
    task: str
    distractions: Condition | None
    params: tuple[tuple[str, str], ...]


class _Rows:
    """Those of one agent on one task."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.action_repeat: int | None = None
        self.seeds: dict[str, int] = {}
        self.values = array.array("d")  # for each row: run, steps, return, and whether it is an evaluation or else NaN
        self.file_starts: dict[Path, int] = {}
        self.timed = array.array("d")  # for each training episode with no step: its row, its end's time and its length

    def as_table(self) -> Array:
        """Counts the steps of those episodes over all files, since a vector environment has one for each row."""
        table, timed = np.frombuffer(self.values).reshape(-1, 4), np.frombuffer(self.timed).reshape(-1, 3)
        timed = timed[timed[:, 1].argsort(kind="stable")]
        rows = timed[:, 0].astype(int)
        for run in np.unique(table[rows, 0]):
            own = table[rows, 0] == run
            table[rows[own], 1] = np.cumsum(timed[own, 2])
        return table


class Spreadsheets:
    """Collects the rows of several files. The same agent, task and seed in two files is the same run."""

    def __init__(
        self,
        options: CsvOptions,
        benchmark: Benchmark | None,
        tasks: Collection[str] | None,
        has_budget: bool,
        notes: Notes,
    ) -> None:
        """Only `tasks` are read, if it is given. `has_budget` is whether runs are to be scored at a given step."""
        if options.action_repeat == BENCHMARKS_REPEAT and not (benchmark and benchmark.action_repeats):
            raise ValueError(f"--action-repeat {BENCHMARKS_REPEAT} needs a benchmark that prescribes action repeats.")
        self._options, self._benchmark, self._tasks, self._notes = options, benchmark, tasks, notes
        self._has_budget = has_budget
        self._tables: dict[_Key, _Rows] = {}

    def read(self, path: Path) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path} is larger than {MAX_BYTES // 10**6} MB. Give a row for each seed, not each step.")
        memory.require_room(f"bytes in {path}", path.stat().st_size, _BYTES_IN_MEMORY, "Give fewer rows")
        from_path = self._options.fields_of(path, self._names_a_task)
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                self._read(Table(path, file, self._options, from_path))
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None

    def logs(self) -> Iterator[Log]:
        """Yields each run, as a run folder with the same episodes would."""
        for key, rows in (pair for pair in self._tables.items() if pair[1].values):
            table = rows.as_table()
            _require_files_apart(key, rows, table)
            table = table[np.lexsort((table[:, 1], table[:, 0]))]
            for seed, run in zip(rows.seeds, np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1), strict=True):
                log = _log_of(key, rows, seed, *run.T[1:])
                gaps = np.diff(log.env_steps)
                if log.has_means and not log.setting("has_types") and len(gaps) and np.median(gaps) < _DENSE_STEPS:
                    raise ValueError(
                        f"{rows.path} has a row every {np.median(gaps):,.0f} steps, and no column `type`. If they are "
                        "training episodes, give --set type=training. If not, give --set type=evaluation."
                    )
                yield log

    def _read(self, table: Table) -> None:
        places, mark, counts_actions = table.places, table.decimal_mark(), self._counts_actions(table)
        pick = operator.itemgetter(*(places.get(name, -1) for name in cells.COLUMNS))
        rows_of = functools.cache(functools.partial(self._rows_of, table, counts_actions))
        to_steps = functools.lru_cache(1 << 16)(cells.to_steps)
        to_seed = functools.lru_cache(1 << 16)(cells.to_seed)
        others = OtherColumns(table, self._options.ignored)
        for name in {*self._options.ignored} & {*table.names}:
            self._options.note_use(f"--ignore {name}")
        runs: dict[tuple[_Rows, str, str], int] = {}
        without_returns: dict[tuple[_Rows, str], str] = {}
        has_rows = False

        for row in table.rows():
            agent, source, observation, domain, task, seed, steps, value, distractions, kind = pick(row)
            has_rows, is_evaluation = True, IS_EVALUATION.get(kind.strip().lower(), np.nan)
            is_timed = table.monitor and is_evaluation == 0 and "env_steps" not in places
            rows = rows_of(agent, source, observation, domain, task, bool(steps.strip() or is_timed), distractions)
            if rows is None:
                continue
            seed = to_seed(seed)
            if not value.strip() and "env_steps" in places:  # between two evaluations
                without_returns[rows, seed] = f"{agent} on {task}, seed {seed}"
                continue
            run = rows.seeds.setdefault(seed, len(rows.seeds))
            if "" in rows.seeds and len(rows.seeds) > 1:
                raise table.error("some rows of this agent and task have a seed, and others none. Fill every one in")
            factor = rows.action_repeat or 1 if counts_actions else 1
            if is_timed:
                length, time = (
                    _parsed(table, "cell", cells.to_return, row[place], mark or ".") for place in table.monitor or ()
                )
                rows.timed.extend((len(rows.values) // 4, table.started + time, length * factor))
            elif is_evaluation == 0 and not steps.strip() and self._options.step_column != NO_STEPS:
                raise table.error("a training episode needs its step. Name that column with --step-column")
            step = max(_parsed(table, "env_steps", to_steps, steps), 0) * factor
            rows.values.extend((run, step, _parsed(table, "return", cells.to_return, value, mark), is_evaluation))
            others.see(runs.setdefault((rows, seed, kind), len(runs)), step, row)

        if not has_rows:
            if not self._options.wanted:
                raise ValueError(f"{table.path} has no rows below its header.")
            self._notes.add("Left out, since --where lets none of their rows through", table.path)
        if lost := [name for (rows, seed), name in without_returns.items() if seed not in rows.seeds]:
            self._notes.add("Left out, since all of their returns are empty", *lost)
        if self._options.step_column != NO_STEPS and not table.monitor:
            others.require_no_split()

    def _counts_actions(self, table: Table) -> bool:
        """Returns whether the file's steps are to be multiplied by the action repeat."""
        if table.monitor and "type" not in table.places:
            raise ValueError(
                f"{table.path} has the episodes of a Stable-Baselines3 Monitor. If they are of training, give --set "
                "type=training. If they are those of one evaluation, give --set type=evaluation."
            )
        is_timed = table.monitor and "env_steps" not in table.places
        is_timed = is_timed and not all(
            IS_EVALUATION[row[table.places["type"]].strip().lower()] for row in table.rows()
        )
        if self._options.action_repeat and (is_timed or table.steps_may_be_actions or table.steps_were_named):
            self._options.note_use("--action-repeat")
            return True
        if is_timed or table.steps_may_be_actions:
            name = "l" if is_timed else table.header[table.places["env_steps"]]
            as_it_is = "--action-repeat 1" if is_timed else f"--step-column {shlex.quote(name)}"
            if self._has_budget:
                own = f", or --action-repeat {BENCHMARKS_REPEAT} for its own" if self._benchmark else ""
                raise ValueError(
                    f"{table.path}: the column {name!r} may count actions or environment steps. If it counts actions, "
                    f"give --action-repeat N{own}. If it counts environment steps, give {as_it_is}."
                )
            self._notes.add(
                f"Budgets are in the unit of the column {name!r}, unless you give --action-repeat, for", table.path
            )
        return False

    def _rows_of(self, table: Table, counts_actions: bool, *labels: Any) -> _Rows | None:
        """Returns where a row belongs, or None if its task is left out."""
        agent, source, observation, domain, task, has_steps, distractions = labels
        if not agent.strip() or not task.strip():
            raise table.error(f"the {'task' if agent.strip() else 'agent'} is empty. Fill it in, or delete the row")
        try:
            name = task_named(domain, task, self._tasks or (self._benchmark.tasks if self._benchmark else ()))
        except AmbiguousTaskError as error:
            raise table.error(str(error).removesuffix(".")) from None
        except UnknownTaskError as error:
            if self._tasks is None and self._benchmark is None:
                raise table.error(
                    f"{error} For a task of your own, give --import. To leave it out, give --tasks"
                ) from None
            name = f"{domain.strip()}-{task.strip()}".removeprefix("-")
        if self._tasks is not None and name not in self._tasks:
            return None
        if self._benchmark and name not in self._benchmark.tasks:
            self._notes.add(f"Left out, since {self._benchmark.id} does not have these tasks", name)
            return None

        shown = _condition_of(distractions, self._notes) if "distractions" in table.places else None
        key = _Key(
            agent.strip(),
            source.strip() or None,
            observation.strip().lower() or None,
            has_steps,
            name,
            shown,
            table.params,
        )
        rows = self._tables.setdefault(key, _Rows(table.path))
        rows.file_starts.setdefault(table.path, len(rows.values) // 4)
        if counts_actions:
            repeat = self._options.action_repeat
            rows.action_repeat = (
                self._benchmark.action_repeats[name]
                if self._benchmark and repeat == BENCHMARKS_REPEAT
                else int(repeat or 1)
            )
        return rows

    def _names_a_task(self, fields: dict[str, str]) -> bool:
        try:
            return bool(task_named(fields.get("domain", ""), fields["task"], ()))
        except AmbiguousTaskError:
            return True
        except (UnknownTaskError, KeyError):
            return False


def task_named(domain: str, task: str, likely: Collection[str]) -> str:
    """Also takes the names that TD-MPC2 and URLB give their own tasks. One that both use must be among `likely`."""
    domain, task = domain.strip(), task.strip()
    name = (
        task
        if not domain or task.lower().startswith(tuple(domain.lower() + mark for mark in "-_ "))
        else f"{domain}-{task}"
    )
    try:
        return suite.canonical_task(name)
    except UnknownTaskError as error:
        fitting = task_names.extras_named(name, [*suite.TDMPC2, *suite.URLB])
        if not fitting or isinstance(error, AmbiguousTaskError):
            raise
    return task_names.the_one("task", name, [each for each in fitting if each in likely] or fitting)


def _condition_of(cell: str, notes: Notes) -> Condition:
    try:
        return Condition.named(Distractions.of(cell.strip() or None))
    except ValueError:
        notes.add("These distractions are not known here, and their rows are kept apart", repr(cell.strip()))
        return Condition(" ".join(cell.split()).lower())


def _log_of(key: _Key, rows: _Rows, seed: str, steps: Array, returns: Array, types: Array) -> Log:
    """Rows are evaluations unless their type says otherwise.

    A run with no training episodes, most of whose rows are alone at their steps, is a curve of evaluations' means.
    """
    has_types, is_evaluation = not np.isnan(types).all(), types != 0
    has_means = bool(is_evaluation.all() and np.median(np.unique(steps, return_counts=True)[1]) == 1)
    trained = np.maximum.accumulate(np.where(is_evaluation, 0, steps))
    settings = {**key._asdict(), "seed": int(seed) if seed.isdecimal() else seed, "action_repeat": rows.action_repeat}
    settings["params"] = dict(key.params)
    header = {"format": SHEET, "kind": TRAINING if key.has_steps else EVALUATION, "fingerprints": {}, "started": 0}
    header["settings"] = settings | {"has_types": has_types, "has_means": has_means}
    lengths, unknown = np.diff(trained, prepend=0), np.zeros(len(steps))
    episodes = returns, lengths, is_evaluation, steps, unknown, steps[-1], unknown
    return Log(rows.path, header, key.task, *episodes, condition=key.distractions)


def _require_files_apart(key: _Key, rows: _Rows, table: Array) -> None:
    """One file may continue a run where another ends. Two that tell of the same steps are more likely two runs."""
    if len(rows.file_starts) == 1 or rows.timed:
        return
    spans = collections.defaultdict(list)
    for path, part in zip(rows.file_starts, np.split(table, list(rows.file_starts.values())[1:]), strict=True):
        kinds = 2 * part[:, 0] + (part[:, 3] == 0)  # a run's training, or its evaluations
        for kind in np.unique(kinds):
            steps = part[kinds == kind, 1]
            spans[int(kind)].append((steps.min(), steps.max(), path))
    for kind, found in spans.items():
        for (_, end, path), (start, _, other) in itertools.pairwise(sorted(found)):
            if start <= end:
                raise ValueError(
                    f"{path} and {other} both have {key.agent} on {key.task}, seed {list(rows.seeds)[kind // 2]}, at "
                    "the same steps. If they are two runs, give a --path-pattern with {seed} or {source} in it. If "
                    "they are episodes of one run, join the files."
                )


def _parsed(table: Table, column: str, parse: Callable[..., _Value], text: str, *options: Any) -> _Value:
    try:
        return parse(text, *options)
    except ValueError as error:
        raise table.error(f"the {column} {text[:40]!r} {error}") from None
