"""Reading the inputs of a score or a report, and telling whose runs they are."""

import collections
import dataclasses
import itertools
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.conditions import Condition
from mj_control.evaluation.runs.run_folder import Record
from mj_control.evaluation.scoring import departures, logs, runs
from mj_control.evaluation.scoring.benchmarks import Benchmark
from mj_control.evaluation.scoring.csv_options import CsvOptions
from mj_control.evaluation.scoring.departures import Departures
from mj_control.evaluation.scoring.logs import Log, Notes
from mj_control.evaluation.scoring.runs import RunScore
from mj_control.evaluation.scoring.spreadsheets import Spreadsheets, task_named

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Tasks = str | Iterable[str] | None

MAX_AGENTS = 20_000


class Identity(NamedTuple):
    """Results are pooled only if they agree in all of this."""

    agent: str
    params: str  # as canonical JSON
    source: str | None
    observation: str | None
    has_steps: bool  # whether the results say after how much training they were measured
    budget: int | None  # if the runs were given one beforehand
    condition: Condition | None = None  # None if it is not known
    trained_with: Condition | None = None
    is_sheet: bool = False

    def conditions_as_json(self) -> dict[str, str | None]:
        entries = {}
        for prefix, condition in (("", self.condition), ("training_", self.trained_with)):
            entries[f"{prefix}distractions"] = None if condition is None else str(condition.only_distractions)
            entries[f"{prefix}condition"] = None if condition is None else str(condition)
        return entries


@dataclasses.dataclass
class AgentLogs:
    """One agent's runs, by task. Each is a training seed."""

    name: str
    identity: Identity
    params: Record
    tasks: dict[str, list[Log]] = dataclasses.field(default_factory=dict)
    set_apart: Mapping[int, Departures] = dataclasses.field(default_factory=dict)  # see `departures.among`
    stem: str = ""  # the name that it shares with itself under other conditions


@dataclasses.dataclass
class AgentScores:
    """One agent's scored runs, by task. Only tasks with a result are there.

    Attributes:
        benchmark_score: The benchmark's own figure, in which a missing run scores 0.
    """

    runs: dict[str, list[tuple[Log, RunScore]]]
    by_task: dict[str, list[str]]  # departures
    departures: list[str]
    benchmark_score: float | None


def as_paths(inputs: Inputs) -> list[Path]:
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    if not paths:
        raise ValueError("There is nothing to read. Name at least one folder or file.")
    return paths


def chosen_tasks(tasks: Tasks, benchmark: Benchmark | None) -> list[str] | None:
    """Returns the usual names of the tasks that the user has asked for, or None for all."""
    if tasks is None:
        return None
    likely = benchmark.tasks if benchmark else ()
    return [task_named("", each, likely) for each in ([tasks] if isinstance(tasks, str) else tasks)]


def read(
    inputs: Inputs, benchmark: Benchmark | None, tasks: Tasks, options: CsvOptions, has_budget: bool, notes: Notes
) -> list[AgentLogs]:
    """Returns the agents in these CSV files, and in the run folders in or under these folders."""
    files, folders = _find(as_paths(inputs), options, notes)
    wanted = chosen_tasks(tasks, benchmark)
    sheets = Spreadsheets(options, benchmark, wanted, has_budget, notes)
    for path in files:
        sheets.read(path)
    options.require_all_used()
    found = [log for log in (*logs.read_logs(folders, notes), *sheets.logs()) if wanted is None or log.task in wanted]
    if absent := sorted({*(wanted or ())} - {log.task for log in found}):
        notes.add("No input has these of the tasks that were asked for", *absent)
    counted = logs.named_by_their_physics(list(logs.fitting(found, benchmark, notes) if benchmark else found))
    logs.note_mismatches([log for log in counted if not log.is_sheet], notes, budgets_apart=benchmark is None)

    by_identity: dict[Identity, AgentLogs] = {}
    set_apart = departures.among(counted)
    for log in counted:
        params, budget = log.setting("params") or {}, None if benchmark else log.setting("budget")
        about = log.setting("source"), log.setting("observation"), log.has_steps, budget
        # Where a file does not say, it is taken to have none, unless the benchmark has some.
        shown = log.condition if benchmark and benchmark.distractions else log.condition or Condition()
        identity = Identity(
            str(log.setting("agent")), run_folder.canonical_json(params), *about, shown, log.trained_with, log.is_sheet
        )
        agent = by_identity.setdefault(identity, AgentLogs("", identity, params, {}, set_apart))
        agent.tasks.setdefault(log.task, []).append(log)
    agents = list(by_identity.values())
    if len(agents) > MAX_AGENTS:
        raise ValueError(f"There are {len(agents):,} agents or settings. The most that can be taken is {MAX_AGENTS:,}.")
    _note_near_namesakes(agents, notes)
    names = _names({agent.identity: agent.params for agent in agents})
    stems = _names({agent.identity._replace(condition=None): agent.params for agent in agents})
    for agent in agents:
        agent.name, agent.stem = names[agent.identity], stems[agent.identity._replace(condition=None)]
    return agents


def score(agent: AgentLogs, benchmark: Benchmark | None, budget: int | None, notes: Notes) -> AgentScores:
    """Scores on the benchmark if there is one, and else at the budget."""
    scored, by_task = {}, {}
    for task, task_logs in sorted(agent.tasks.items()):
        each = (
            (log, runs.on_benchmark(log, benchmark) if benchmark else runs.at_budget(log, budget)) for log in task_logs
        )
        found = [(log, run) for log, run in each if run and not _has_no_result(log, run)]
        if lost := len(task_logs) - len(found):
            notes.add("Left out, since they have no result at the budget", f"{lost} run(s) of {agent.name} on {task}")
        if found:
            scored[task] = found
            by_task[task] = _departures(agent, found, benchmark.seeds(task) if benchmark else len(task_logs), benchmark)
    of_all = departures.merged(by_task.values())
    if benchmark and len(scored) < len(benchmark.tasks):
        of_all["tasks"] = f"{len(scored)} of {len(benchmark.tasks)} tasks"
    if of_all and scored:
        notes.add("These agents depart from the protocol", f"{agent.name} ({'; '.join(of_all.values())})")
    for log, _ in (
        pair for found in scored.values() for pair in found if any(pair[1].result.get("missing_episodes", ()))
    ):
        notes.add("These runs have too few episodes within the budget; the others count as the floor", log.folder)
        if benchmark and log.steps_trained > benchmark.budget(log.task) and log.is_evaluation.any():
            notes.add("Evaluations over 5% after the budget do not count, so evaluate earlier in", log.folder)
    results = {task: [run.result for _, run in scored.get(task, ())] for task in (benchmark.tasks if benchmark else ())}
    total = float(benchmark.score_benchmark(results)) if benchmark else None
    return AgentScores(
        scored, {task: list(each.values()) for task, each in by_task.items()}, list(of_all.values()), total
    )


def _find(paths: list[Path], options: CsvOptions, notes: Notes) -> tuple[list[Path], list[Path]]:
    """Returns the CSV files and the run folders, each once."""
    files: list[Path] = []
    folders: list[Path] = []
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"There is no file or folder {str(path)!r}.")
        if not path.is_dir() and path.name not in (run_folder.HEADER, run_folder.EPISODES):
            files.append(path)
            continue
        own_files, own_folders = options.files_under(path, notes), logs.run_folders(path, notes)
        if not own_files and not own_folders:
            pattern = options.path_pattern
            of_files = f"No file's path ends like {pattern!r}." if pattern else "For CSV files, give --path-pattern."
            raise ValueError(f"There is no run in {str(path)!r}: no folder has {run_folder.HEADER}. {of_files}")
        files += own_files
        folders += own_folders
    return list({each.resolve(): each for each in files}.values()), list(
        {each.resolve(): each for each in folders}.values()
    )


def _has_no_result(log: Log, run: RunScore) -> bool:
    """A run that was followed throughout and has no episode to show scores the floor. A table may just lack the row."""
    return log.has_means and any(run.result.get("missing_episodes", ()))


def _departures(
    agent: AgentLogs, found: list[tuple[Log, RunScore]], seeds: int, benchmark: Benchmark | None
) -> Departures:
    phrases = departures.merged(agent.set_apart.get(id(log), {}) | run.departures for log, run in found)
    if benchmark and benchmark.action_repeats.get(found[0][0].task):  # then only those that differ from it are named
        phrases.pop("action repeat among runs", None)
    if benchmark:
        phrases.pop("training among runs", None)
    return phrases | ({"seeds": f"{len(found)} of {seeds} seeds"} if len(found) < seeds else {})


def _names(agents: Mapping[Identity, Record]) -> dict[Identity, str]:
    """Where several agents have one name, what differs between them is added, and then more if that is not enough."""
    names = dict(zip(agents, logs.names_of((each.agent, params) for each, params in agents.items()), strict=True))
    for facts_of in (_main_facts, _training_facts, _sources):
        namesakes = collections.defaultdict(list)
        for agent, name in names.items():
            namesakes[name].append((agent, facts_of(agent)))
        for name, alike in namesakes.items():
            differs = [len(set(column)) > 1 for column in zip(*(facts for _, facts in alike), strict=True)]
            for agent, facts in alike:
                if telling := ", ".join(filter(None, itertools.compress(facts, differs))):
                    names[agent] = f"{name} ({telling})"
    return names


def _main_facts(agent: Identity) -> tuple[str, ...]:
    steps = f"{agent.budget:,} steps" if agent.budget else "budget known" if agent.has_steps else "budget unknown"
    origin = agent.source or ("CSV" if agent.is_sheet else "folders")
    return origin, agent.observation or "observation unknown", steps, *_condition_facts(agent.condition)


def _condition_facts(condition: Condition | None) -> tuple[str, str]:
    if condition is None:
        return "distractions unknown", "no changes"
    return Condition(condition.distractions).phrase(), condition.changes or "no changes"


def _training_facts(agent: Identity) -> tuple[str, ...]:
    if agent.trained_with is None:
        return "", ""
    return tuple(f"trained with {fact}" for fact in _condition_facts(agent.trained_with))


def _sources(agent: Identity) -> tuple[str, ...]:
    tested, trained = (each.sources if each else "" for each in (agent.condition, agent.trained_with))
    return tested, f"trained on {trained}" if trained not in ("", tested) else ""


def _note_near_namesakes(agents: list[AgentLogs], notes: Notes) -> None:
    spellings = collections.defaultdict(set)
    for name in (agent.identity.agent for agent in agents):
        spellings[re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())].add(name)
    for alike in (names for names in spellings.values() if len(names) > 1):
        notes.add("These names are nearly the same, and are taken for different agents", *map(repr, sorted(alike)))
