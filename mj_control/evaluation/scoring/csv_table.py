"""One CSV file of results: its header, which of its columns mean what, and its rows."""

import csv
import functools
import itertools
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from mj_control.evaluation.scoring import cells
from mj_control.evaluation.scoring.cells import COLUMNS, IS_EVALUATION, column_name
from mj_control.evaluation.scoring.csv_options import NO_STEPS, CsvOptions
from mj_control.utils import validation

MAX_LINE = 1_000_000  # characters
MAX_COLUMNS = 16_384  # as in Excel

_REQUIRED = ("agent", "task", "seed", "return")
_OTHER_NAMES = {  # that mean one thing. They count where a file lacks ours.
    "return": ("episode_reward", "eval_mean_reward"),
    "task": ("env_name", "env_id", "task_name"),
    "env_steps": ("env_step", "environment_steps", "environment_step"),
}
# Stable-Baselines3's, RLlib's, and those of Weights & Biases. They tell how long training has gone on, in some unit.
_STEPS_OF_TRAINING = (
    *("time_total_timesteps", "total_timesteps", "num_timesteps", "timesteps"),
    *("env_runners_num_env_steps_sampled_lifetime", "num_env_steps_sampled_lifetime", "num_env_steps_sampled"),
    *("timesteps_total", "global_step", "trainer_global_step", "step"),
)
_LIKE_STEPS = re.compile(r"((env|environment|total|global|agent|train|training|num)_?)?(time_?)?(step|frame)s?")
_OF_SB3_MONITOR = ("r", "l", "t")  # an episode's return, its length and when it ended
_LINES_ABOVE_HEADER = 50
_DELIMITERS = ",;\t|"
_LONGEST_NAME = 1000  # of a column that we know, spaces and all


class Table:
    """What `--set` and `--path-pattern` say of the file follows each row, as columns of its own.

    Attributes:
        header: The names of the columns, as they are spelt.
        places: Where each of our `COLUMNS` is, if there is one.
        steps_may_be_actions: Whether nothing says that the step column counts action repeats.
        steps_were_named: Whether the user has chosen that column.
        monitor: For a file of Stable-Baselines3's Monitor, where the episodes' lengths and times are.
        params: The fields of its path that are none of our columns, such as `{lr}`.
        started: The time from which those times count.
    """

    def __init__(self, path: Path, file: IO[str], options: CsvOptions, from_path: dict[str, str] | None) -> None:
        self.path, self._file, self._options = path, file, options
        self._delimiter, self._header_line, self._own_header, title = self._find_header()
        self.line, self.header = self._header_line, [cell.strip() for cell in self._own_header]
        self.names = list(map(column_name, self.header))
        self._constants: list[str] = []
        self._conditions: list[tuple[int, list[str]]] = []
        self.places: dict[str, int] = {}

        is_monitor = {*_OF_SB3_MONITOR} <= {*self.names}
        self.monitor = (self.names.index("l"), self.names.index("t")) if is_monitor else None
        self.started = float(found[1]) if (found := re.search(r'"t_start": ?(\d+\.?\d*)', title)) else 0.0
        self.params = tuple(pair for pair in (from_path or {}).items() if pair[0] not in COLUMNS)
        self._find_columns(from_path or {})
        self._choose_rows()
        self._check_types()
        for name, value in options.constants.items():
            if name not in self.places:
                self._add_constant(name, value)
                options.note_use(f"--set {name}")
        self.line = self._header_line
        self._require_columns(fits_pattern=from_path is not None)
        self.steps_were_named = self._place_of(options.renamed.get("env_steps")) is not None
        self.steps_may_be_actions = (
            "env_steps" not in self.places and options.step_column != NO_STEPS and self._find_steps()
        )

    def rows(self) -> Iterator[list[str]]:
        """Yields those that `--where` lets through, each with an empty cell last, which stands for absent columns."""
        header, self.line = self._own_header, self._header_line
        width = max((place + 1 for place, name in enumerate(header) if name.strip()), default=0)
        body = itertools.islice(self._lines(), self._header_line, None)
        reader = csv.reader(body, delimiter=self._delimiter, skipinitialspace=True)
        ending, same = [*self._constants, ""], functools.lru_cache(1 << 16)(cells.same)
        try:
            for row in reader:
                self.line = self._header_line + reader.line_num
                if not "".join(row).strip() or row == header or row[0].startswith("#{"):  # joined files repeat those
                    continue
                if len(row) > width and "".join(row[width:]).strip():
                    raise self.error(f"it has more cells than the header. Quote cells with {self._delimiter!r} in them")
                row = row[: len(header)] + [""] * (len(header) - len(row)) + ending
                if not self._conditions or all(
                    any(same(row[place], value) for value in values) for place, values in self._conditions
                ):
                    yield row
        except csv.Error as error:
            raise self.error(f"after it, {error}. Look for a quote that is not closed") from None

    def decimal_mark(self) -> str | None:
        """Returns that of the returns, or None if nothing shows it."""
        place = self.places["return"]
        if shown := next((mark for row in self.rows() if (mark := cells.decimal_mark(row[place]))), None):
            return shown
        # Programs write 1.000 for one. Only where semicolons part the cells may it be a thousand.
        return None if self._delimiter == ";" or any("," in row[place] for row in self.rows()) else "."

    def error(self, cause: str) -> ValueError:
        return ValueError(f"{self.path}, row {self.line}: {cause}.")

    def _find_columns(self, from_path: dict[str, str]) -> None:
        for name, value in from_path.items():
            self._add_constant(name, value)
        for ours, theirs in self._options.renamed.items():
            if (place := self._place_of(theirs)) is not None:
                self.places[ours] = place
                self._options.note_use(f"--column {ours}")
        for ours in COLUMNS:
            others = (*_OTHER_NAMES.get(ours, ()), *(["r"] if self.monitor and ours == "return" else []))
            free = [(place, name) for place, name in enumerate(self.names) if place not in self.places.values()]
            found = [place for place, name in free if name == ours] or [place for place, name in free if name in others]
            if ours not in self.places and found:
                if len(found) > 1 and ours != "type":
                    raise self.error(f"two columns are named {ours!r}, or mean that. Choose with --column {ours}=NAME")
                self.places[ours] = found[0]

    def _choose_rows(self) -> None:
        for name, values in self._options.wanted.items():
            if (place := self.places.get(name, self._place_of(name))) is not None:
                self._conditions.append((place, values))
                self._options.note_use(f"--where {name}")

    def _check_types(self) -> None:
        """A column that happens to be named `type` may hold anything, and is then one of the others."""
        place = self.places.get("type")
        if place is not None and not all(row[place].strip().lower() in IS_EVALUATION for row in self.rows()):
            if place >= len(self._own_header) or "type" in self._options.renamed:
                raise self.error("its type is neither training nor evaluation")
            del self.places["type"]

    def _add_constant(self, name: str, value: str) -> None:
        if name in COLUMNS:
            self.places[name] = len(self.names)
        self.header.append(name)
        self.names.append(name)
        self._constants.append(value)

    def _place_of(self, name: str | None) -> int | None:
        if name is not None and name.strip() in self.header:
            return self.header.index(name.strip())
        return self.names.index(column_name(name)) if name and column_name(name) in self.names else None

    def _require_columns(self, fits_pattern: bool) -> None:
        if not (missing := [name for name in _REQUIRED if name not in self.places]):
            return
        name, pattern = missing[0], self._options.path_pattern
        if name in self._options.renamed:
            fix = f"It has no {self._options.renamed[name]!r} either."
        elif name == "return":
            fix = "Say which of its columns has the returns, with --column return=NAME."
        elif pattern and not fits_pattern:
            fix = f"Nor does its path end like {pattern!r}."
        else:
            fix = f"Give --column {name}=NAME, or --set {name}=VALUE, or a --path-pattern with {{{name}}} in it."
        own = ", ".join(filter(None, self.header[: min(len(self._own_header), 30)]))[:600]
        raise ValueError(f"{self.path} has no column {name!r}. {fix}" + (f" Its columns are: {own}." if own else ""))

    def _find_steps(self) -> bool:
        """Takes the one column that can be counting the steps of training, if there is one."""
        if "env_steps" in self._options.renamed:
            own = [name for name in self.header if name]
            raise self.error(
                validation.unknown("step column", self._options.renamed["env_steps"], own).removesuffix(".")
            )
        found = [
            place
            for place, name in enumerate(self.names)
            if (name in _STEPS_OF_TRAINING or _LIKE_STEPS.fullmatch(name)) and name not in self._options.ignored
        ]
        if not found:
            return False
        spelt = [self.header[place] for place in found]
        if len(found) > 1 and any(len({row[place].strip() for place in found}) > 1 for row in self.rows()):
            raise ValueError(
                f"{self.path} has several step columns. Say which counts environment steps, action repeats included: "
                f"{' or '.join(f'--step-column {shlex.quote(name)}' for name in spelt)}."
            )
        if not self._options.action_repeat and not any(self.names[place] in _STEPS_OF_TRAINING for place in found):
            self.line = self._header_line
            raise self.error(
                f"the column {spelt[0]!r} could count several things. If it counts environment steps of training, "
                f"action repeats included, give --step-column {shlex.quote(spelt[0])}. If it counts actions, "
                f"give --action-repeat N. If neither, give --step-column {NO_STEPS}"
            )
        self.places["env_steps"] = found[0]
        return True

    def _find_header(self) -> tuple[str, int, list[str], str]:
        """Returns the delimiter, the header's line and cells, and what stands above it."""
        lines = list(itertools.islice(self._lines(), _LINES_ABOVE_HEADER))
        for number, line in enumerate(lines, 1):
            if max(map(line.count, _DELIMITERS)) >= MAX_COLUMNS:
                raise ValueError(f"{self.path}, row {number}: it has more than {MAX_COLUMNS:,} cells, the limit.")
        known = {*COLUMNS, *itertools.chain(*_OTHER_NAMES.values()), *_STEPS_OF_TRAINING, *_OF_SB3_MONITOR, "reward"}
        known |= set(map(column_name, self._options.renamed.values()))

        def likeness(candidate: tuple[int, str]) -> tuple[int, int]:
            parts = lines[candidate[0]].split(candidate[1])
            names = {column_name(cell) for cell in parts if len(cell) < _LONGEST_NAME}
            return len(names & known), len(names)

        lines = lines or [""]
        index, delimiter = max(itertools.product(range(len(lines)), _DELIMITERS), key=lambda each: likeness(each)[0])
        if not likeness((index, delimiter))[0]:  # only to tell the user what the file has
            index, delimiter = max(itertools.product([0], _DELIMITERS), key=likeness)
        header = next(csv.reader(lines[index : index + 1], delimiter=delimiter, skipinitialspace=True), [])
        return delimiter, index + 1, header, "".join(lines[:index])

    def _lines(self) -> Iterator[str]:
        self._file.seek(0)
        for number, line in enumerate(iter(functools.partial(self._file.readline, MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise ValueError(f"{self.path}, row {number}: it has more than {MAX_LINE:,} characters, the limit.")
            yield line
