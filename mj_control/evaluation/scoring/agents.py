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
from mj_control.evaluation.runs.distractions import Label
from mj_control.evaluation.runs.run_folder import Record
from mj_control.evaluation.scoring import departures, logs, runs
from mj_control.evaluation.scoring.benchmarks import Benchmark
from mj_control.evaluation.scoring.departures import Departures
from mj_control.evaluation.scoring.logs import Log, Notes
from mj_control.evaluation.scoring.runs import RunScore
from mj_control.evaluation.scoring.spreadsheets import Spreadsheets

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

MAX_AGENTS = 20_000


class Identity(NamedTuple):
    """Results are pooled only if they agree in all of this."""

    agent: str
    params: str  # as canonical JSON
    source: str | None
    observation: str | None
    has_steps: bool  # whether the results say after how much training they were measured
    budget: int | None  # if the runs were given one beforehand
    distractions: Label | None = None  # None if they are not known
    trained_with: Label | None = None

    def distractions_as_json(self) -> dict[str, str | None]:
        labels = {"distractions": self.distractions, "training_distractions": self.trained_with}
        return {key: None if label is None else str(label) for key, label in labels.items()}


@dataclasses.dataclass
class AgentLogs:
    """One agent's runs, by task. Each is a training seed."""

    name: str
    identity: Identity
    params: Record
    tasks: dict[str, list[Log]] = dataclasses.field(default_factory=dict)
    set_apart: Mapping[int, Departures] = dataclasses.field(default_factory=dict)  # see `departures.among`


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


def read(inputs: Inputs, benchmark: Benchmark | None, notes: Notes, step_column: str | None) -> list[AgentLogs]:
    """Returns the agents in these CSV files, and in the run folders in or under these folders."""
    paths = as_paths(inputs)
    for path in (path for path in paths if not path.exists()):
        raise FileNotFoundError(f"There is no file or folder {str(path)!r}.")
    files = {p.resolve(): p for p in paths if not p.is_dir() and p.name not in (run_folder.HEADER, run_folder.EPISODES)}
    if step_column is not None and not files:
        raise ValueError("--step-column names a column of a CSV file, and there is none among the inputs.")
    sheets = Spreadsheets(notes, step_column)
    for path in files.values():
        sheets.read(path)
    found = itertools.chain(logs.read_logs([p for p in paths if p.resolve() not in files], notes), sheets.logs())
    counted = list(logs.fitting(found, benchmark, notes) if benchmark else found)
    logs.note_mismatches([log for log in counted if not log.is_sheet], notes, budgets_apart=benchmark is None)

    by_identity: dict[tuple[Identity, bool], AgentLogs] = {}
    set_apart = departures.among(counted)
    for log in counted:
        params, budget = log.setting("params") or {}, None if benchmark else log.setting("budget")
        about = log.setting("source"), log.setting("observation"), log.has_steps, budget
        # Where a file does not say, it is taken to have none, unless the benchmark has some.
        shown = log.distractions if benchmark and benchmark.distractions else log.distractions or Label()
        identity = Identity(
            str(log.setting("agent")), run_folder.canonical_json(params), *about, shown, log.trained_with
        )
        agent = by_identity.setdefault((identity, log.is_sheet), AgentLogs("", identity, params, {}, set_apart))
        agent.tasks.setdefault(log.task, []).append(log)
    agents = list(by_identity.values())
    if len(agents) > MAX_AGENTS:
        raise ValueError(f"There are {len(agents):,} agents or settings. The most that can be taken is {MAX_AGENTS:,}.")
    _note_near_namesakes(agents, notes)
    _name(agents)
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


def _name(agents: list[AgentLogs]) -> None:
    """Where several agents have one name, what differs between them is added, and then more if that is not enough."""
    for agent, name in zip(agents, logs.names_of((each.identity.agent, each.params) for each in agents), strict=True):
        agent.name = name
    for facts_of in (_main_facts, _training_facts, _sources):
        namesakes = collections.defaultdict(list)
        for agent in agents:
            namesakes[agent.name].append((agent, facts_of(agent)))
        for name, alike in namesakes.items():
            differs = [len(set(column)) > 1 for column in zip(*(facts for _, facts in alike), strict=True)]
            for agent, facts in alike:
                if telling := ", ".join(filter(None, itertools.compress(facts, differs))):
                    agent.name = f"{name} ({telling})"


def _main_facts(agent: AgentLogs) -> tuple[str, ...]:
    _, _, source, observation, has_steps, budget, shown, _ = agent.identity
    steps = f"{budget:,} steps" if budget else "budget known" if has_steps else "budget unknown"
    origin = "CSV" if next(iter(agent.tasks.values()))[0].is_sheet else "folders"
    distractions = "distractions unknown" if shown is None else shown.phrase
    return source or origin, observation or "observation unknown", steps, distractions


def _training_facts(agent: AgentLogs) -> tuple[str, ...]:
    trained_with = agent.identity.trained_with
    return ("" if trained_with is None else f"trained with {trained_with.phrase}",)


def _sources(agent: AgentLogs) -> tuple[str, ...]:
    tested, trained = (label.sources if label else "" for label in agent.identity[-2:])
    return tested, f"trained on {trained}" if trained not in ("", tested) else ""


def _note_near_namesakes(agents: list[AgentLogs], notes: Notes) -> None:
    spellings = collections.defaultdict(set)
    for name in (agent.identity.agent for agent in agents):
        spellings[re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())].add(name)
    for alike in (names for names in spellings.values() if len(names) > 1):
        notes.add("These names are nearly the same, and are taken for different agents", *map(repr, sorted(alike)))
