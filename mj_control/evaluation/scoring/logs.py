"""Finding run folders, and reading them for scores and reports."""

import array
import collections
import dataclasses
import itertools
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mj_control.evaluation.runs import conditions, run_folder
from mj_control.evaluation.runs.conditions import Condition
from mj_control.evaluation.runs.run_folder import EVALUATION, TRAINING, Record
from mj_control.evaluation.scoring.benchmarks import Benchmark
from mj_control.utils.arrays import Array

NEARLY = 0.95  # a step count this close to a budget stands for it
SHEET = "CSV"  # the format in the header of a log that came from one

_MOST_NAMED = 6
_MOST_CONDITIONS = 64  # of one run's evaluations. With more, the user is drawing the physics at random.


@dataclasses.dataclass(frozen=True)
class Log:
    """The episodes of one run on one task, in order: from a run folder, or from the rows of a CSV file.

    A run that was evaluated under several conditions is a log for each, and all of these have its training episodes.
    """

    folder: Path
    header: Record
    task: str
    returns: Array
    lengths: Array  # with the unlogged steps before each
    is_evaluation: Array
    env_steps: Array
    times: Array
    steps_trained: float
    episode_lengths: Array
    marks: tuple[str, ...] = ()  # what was found amiss as it was written or read
    condition: Condition | None = None  # of the episodes that are scored. None if that is not known
    trained_with: Condition | None = None
    fingerprints: Mapping[str, str] = dataclasses.field(default_factory=dict)  # by a condition's `physics`

    @property
    def is_training_run(self) -> bool:
        return self.header["kind"] == TRAINING

    has_steps = is_training_run

    @property
    def is_sheet(self) -> bool:
        return self.header.get("format") == SHEET

    @property
    def has_means(self) -> bool:
        """Whether each row stands for a whole evaluation, as in a paper's table, and not for an episode."""
        return bool(self.header["settings"].get("has_means"))

    def setting(self, name: str) -> Any:
        value = self.header["settings"].get(name)
        return value.get(self.task) if name == "action_repeat" and isinstance(value, dict) else value

    def reordered(self, order: Array) -> "Log":
        columns: Record = {name: value[order] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return dataclasses.replace(self, **columns)


class Notes:
    """Warnings, each of which names a few of the things that it applies to."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}

    def add(self, warning: str, *subjects: object) -> None:
        self._subjects.setdefault(warning, {}).update(dict.fromkeys(map(str, subjects)))

    def lines(self) -> list[str]:
        return [
            f"{warning}: {some_of(list(names))}." if names else f"{warning}."
            for warning, names in self._subjects.items()
        ]


def some_of(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (
        f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    )


def read_logs(folders: Iterable[Path], notes: Notes) -> Iterator[Log]:
    for folder in folders:
        header = run_folder.read_header(folder)
        if header["settings"].get("sweep") and not (folder / run_folder.DONE).exists():
            notes.add("Left out, since these runs of a sweep are not done", folder)
            continue
        logs = _read(folder, header)
        if not logs:
            notes.add("Left out, since no episode has ended in them", folder)
        elif header["kind"] == EVALUATION and _is_unfinished(header["settings"], logs):
            notes.add("These evaluations lack some of their episodes", folder)
        for condition in sorted(unplayed := _unplayed(folder, header["settings"], logs)) if logs else ():
            missing = condition.phrase([*unplayed, *(log.condition for log in logs if log.condition)])
            notes.add(f"These runs played no evaluation with {missing}, which their sweep asks for", folder)
        yield from logs


def named_by_their_physics(logs: list[Log]) -> list[Log]:
    """Gives the same physics one name, however it was spelt, and edits by hand that differ a name each.

    Only then does a name get a fingerprint, so an agent that played each of its tasks with one edit is one agent.
    """
    usual_name, edits = _usual_names(logs), collections.defaultdict(set)
    for log in logs:
        for condition in filter(None, (log.condition, log.trained_with)):
            edits[log.task, condition.physics].add(condition.fingerprint)

    def named(log: Log, condition: Condition | None) -> Condition | None:
        if condition is None:
            return None
        physics = usual_name.get(condition.physics, condition.physics)
        if len(edits[log.task, condition.physics]) > 1:
            physics = f"{physics} ({condition.fingerprint})"
        return condition._replace(physics=physics, fingerprint="")

    return [
        dataclasses.replace(log, condition=named(log, log.condition), trained_with=named(log, log.trained_with))
        for log in logs
    ]


def _usual_names(logs: list[Log]) -> dict[str, str]:
    """Two names of physics are one if they have the same fingerprint on every task that they share."""
    by_name: dict[str, dict[str, str]] = collections.defaultdict(dict)  # and then by task
    first: dict[str, str] = {}  # name, by fingerprint
    for log in logs:
        for name, fingerprint in log.fingerprints.items():
            by_name[name][log.task] = fingerprint
    usual = {}
    for name, own in by_name.items():
        others = (first[fingerprint] for fingerprint in own.values() if fingerprint in first)
        alike = (other for other in others if all(by_name[other].get(task, own[task]) == own[task] for task in own))
        usual[name] = next(alike, name)
        for fingerprint in own.values():
            first.setdefault(fingerprint, usual[name])
    return usual


def fitting(logs: Iterable[Log], benchmark: Benchmark, notes: Notes) -> Iterator[Log]:
    """Yields the logs that count towards a benchmark."""
    wanted, logs = Condition.named(benchmark.distractions), list(logs)
    fits = [log.condition is None or log.condition.distractions == wanted.distractions for log in logs]
    with_a_fit = {log.folder for log in itertools.compress(logs, fits) if not log.is_sheet}
    for log, has_its_distractions in zip(logs, fits, strict=True):
        if log.task not in benchmark.task_groups:
            notes.add(f"Left out, since {benchmark.id} does not have these tasks", log.task)
        elif None not in (benchmark.observation, kind := log.setting("observation")) and kind != benchmark.observation:
            whose = f"{log.setting('agent')} ({kind})" if log.is_sheet else log.folder
            notes.add(f"Left out, since {benchmark.id} is from {benchmark.observation} and these are not", whose)
        elif has_its_distractions:
            yield log
        elif log.condition is not None and log.folder not in with_a_fit:
            whose = f"{log.setting('agent') if log.is_sheet else log.folder} ({log.condition.distractions})"
            notes.add(f"Left out, since {benchmark.id} is tested with {wanted.phrase()} and these are not", whose)


def note_mismatches(logs: Iterable[Log], notes: Notes, budgets_apart: bool = False) -> None:
    """Warns of runs that would be taken for seeds of one agent, and are not quite that."""
    headers, variants, runs = collections.defaultdict(list), collections.defaultdict(set), set()
    for log in logs:
        headers[log.task, (log.condition and log.condition.physics) or ""].append(log.header)
        budget = log.setting("budget") if budgets_apart else None
        about = log.task, budget, log.condition or None, log.trained_with or None
        group = run_folder.canonical_json([*about, *map(log.setting, ("agent", "params", "observation"))])
        variants[group].add((log.setting("action_repeat"), log.setting("step_limit")))
        if len(variants[group]) > 1:
            notes.add("These agents' runs differ in action repeat or episode length", log.setting("agent"))
        source = log.setting("seed") if log.is_training_run else [log.setting("policy"), log.setting("policy_args")]
        if (run := (group, run_folder.canonical_json(source))) in runs:
            notes.add("These runs repeat another's seed or policy, so intervals are too narrow", log.folder)
        runs.add(run)
        if (log.setting("sub_sample") or 1) > 1 and not log.is_evaluation.any():
            notes.add("These runs have no evaluation, so their scores rest on what sub_sample left", log.folder)
    if differing := [task for (task, _), found in headers.items() if not run_folder.same_fingerprints(task, found)]:
        notes.add("Fingerprints differ, so not all runs met the same version of these tasks", *differing)


def names_of(agents: Iterable[tuple[str, Record]]) -> list[str]:
    """Returns each agent's name, followed by the parameters that tell it from others of that name."""
    agents, values = list(agents), collections.defaultdict(set)
    keys: dict[str, dict[str, None]] = collections.defaultdict(dict)
    for name, params in agents:
        keys[name].update(dict.fromkeys(params))
    texts = [{key: _spelt(params[key]) if key in params else None for key in keys[name]} for name, params in agents]
    for (name, _), spelt in zip(agents, texts, strict=True):
        for key, text in spelt.items():
            values[name, key].add(text)
    return [
        " ".join([name, *(f"{key}={text}" for key, text in spelt.items() if text and len(values[name, key]) > 1)])
        for (name, _), spelt in zip(agents, texts, strict=True)
    ]


def _spelt(value: Any) -> str:
    is_word = isinstance(value, str) and value.isidentifier() and value not in ("true", "false", "null")
    return value if is_word else run_folder.canonical_json(value)


def walk(top: Path, notes: Notes) -> Iterator[tuple[Path, list[str]]]:
    """Yields each folder once, with the names of its files. It follows symbolic links."""
    seen, unreadable = set(), "Left out, since they cannot be read"
    for name, folders, files in os.walk(
        top, onerror=lambda error: notes.add(unreadable, error.filename), followlinks=True
    ):
        folder = Path(name)
        if folder.resolve() in seen:
            folders.clear()
            continue
        seen.add(folder.resolve())
        folders.sort()
        for link in (folder / file for file in files if (folder / file).is_symlink() and not (folder / file).exists()):
            notes.add("Left out, since these links lead nowhere", link)
        yield folder, files


def run_folders(path: Path, notes: Notes) -> list[Path]:
    """Returns those in or under a folder, or the one that has this file."""
    found, both = [], {run_folder.HEADER, run_folder.EPISODES}
    for folder, files in walk(path.parent if path.name in both else path, notes):
        if both <= {*files}:
            found.append(folder)
        elif both & {*files}:
            notes.add(f"Left out, since a run needs both {run_folder.HEADER} and {run_folder.EPISODES}", folder)
    return sorted(found)


def _read(folder: Path, header: Record) -> list[Log]:
    rows: dict[str, array.array[float]] = collections.defaultdict(lambda: array.array("d"))
    numbers: dict[Condition, int] = {}
    known: dict[str, int] = {}  # since most lines repeat another's entries
    fingerprints: dict[str, dict[str, str]] = collections.defaultdict(dict)  # by task
    of_header = {"distractions": header["settings"].get("distractions")}  # which lines of earlier releases leave out
    for episode in run_folder.read_episodes(folder):
        if not math.isfinite(episode["return"]):
            raise ValueError(f"{folder / run_folder.EPISODES} has an episode whose return is {episode['return']}.")
        played = episode if episode.get("type") == EVALUATION else of_header | episode
        if (key := repr([played.get(name) for name in conditions.KEYS])) not in known:
            known[key] = numbers.setdefault(condition := _condition(played, folder), len(numbers))
            if condition.physics and not condition.fingerprint:
                fingerprints[episode["task"]][condition.physics] = str(played.get("fingerprint"))
        rows[episode["task"]].extend(
            (
                episode["seed"],
                episode["return"],
                episode["length"] + episode.get("unlogged_steps", 0),
                episode.get("type", header["kind"]) == EVALUATION,
                episode.get("env_steps", 0),
                episode.get("time") or header["started"],
                episode["length"],
                known[key],
            )
        )
    logs, in_all = [], run_folder.read_note(folder / run_folder.DONE, "env_steps")
    marks, is_training_run = tuple(run_folder.marks_of(folder)), header["kind"] == TRAINING
    for task, values in rows.items():
        table = np.frombuffer(values).reshape(-1, 8)
        table = table[table[:, 0].argsort(kind="stable")]  # workers race
        is_training, by_number = table[:, 3] == 0, list(numbers)
        trained = _grouped(table[is_training, 7], by_number, 1)
        tested = _grouped(table[~is_training, 7], by_number, _MOST_CONDITIONS)
        trained_with = next(iter(trained), _condition(of_header, folder)) if is_training_run else None
        # Training is scored only where no evaluation had its distractions.
        shown = {condition.distractions for condition in tested}
        untested: dict[Condition, list[int]] = {each: [] for each in trained if each.distractions not in shown}
        for condition, own_numbers in (untested | tested).items():
            chosen = table[is_training | np.isin(table[:, 7], own_numbers)]
            _, returns, lengths, is_evaluation, steps, times, whole, _ = chosen.T
            episodes = returns, lengths, is_evaluation > 0, steps, times, in_all or table[-1, 4], whole
            logs.append(Log(folder, header, task, *episodes, marks, condition, trained_with, fingerprints[task]))
    return logs


def _grouped(numbers: Array, by_number: list[Condition], most: int) -> dict[Condition, list[int]]:
    """Returns the conditions that these numbers stand for. Of too many, those that change anything count as one."""
    found = {by_number[number]: [number] for number in np.unique(numbers).astype(int).tolist()}
    if len(found) <= most:
        return found
    grouped: dict[Condition, list[int]] = {}
    for condition, own in found.items():
        varied = Condition(condition.distractions, condition.sources, conditions.VARIED)
        grouped.setdefault(varied if condition.changes or most == 1 else condition, []).extend(own)
    return grouped


def _condition(played: Record, folder: Path) -> Condition:
    try:
        return Condition.of(played)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{folder} is damaged, or from a later mj_control. {error}") from None


def _unplayed(folder: Path, settings: Record, logs: list[Log]) -> set[Condition]:
    played = {log.condition or Condition() for log in logs}
    if "evaluation_configs" in settings:
        return {_condition(each, folder) for each in settings["evaluation_configs"]} - played
    asked = {_condition({"distractions": each}, folder) for each in settings.get("evaluation_distractions", ())}
    return asked - {each.only_distractions for each in played}


def _is_unfinished(settings: Record, logs: list[Log]) -> bool:
    return sum(len(log.returns) for log in logs) < len(settings["tasks"]) * settings["episodes"]
