"""From inputs to a report."""

import collections
import itertools
import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from mj_control.evaluation.reports import published, statistics
from mj_control.evaluation.reports.findings import Agent, Comparison
from mj_control.evaluation.reports.result import Report
from mj_control.evaluation.reports.series import Folders, Identity, Series, Table
from mj_control.evaluation.reports.spreadsheets import Spreadsheets
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.scoring import logs
from mj_control.evaluation.scoring.benchmarks import Benchmark, benchmark_spec
from mj_control.evaluation.scoring.scores import Inputs, as_paths
from mj_control.utils import spelling

MAX_AGENTS = 20_000
_MOST_COMPARED = 8  # pair by pair, and in plots


def report(inputs: Inputs, benchmark: str | None = None, *, env_steps: int | None = None, seed: int = 0) -> Report:
    """Compares the agents in run folders and CSV files.

    Args:
        inputs: CSV files, and folders in or under which there are runs.
        benchmark: An id. It supplies the tasks, the budget, the scorer and published results.
        env_steps: The budget at which to score. By default, for each agent, the largest that its tasks have reached.
        seed: For the bootstrap.
    """
    if benchmark is not None and env_steps is not None:
        raise ValueError("A benchmark has its own budget. Give either it or --env-steps.")
    if env_steps is not None:
        spelling.require_count("env_steps", env_steps, 0)
    spelling.require_count("seed", seed, 0)
    spec, notes = None if benchmark is None else benchmark_spec(benchmark), logs.Notes()
    all_series = _read(as_paths(inputs), spec, notes)
    if len(all_series) > MAX_AGENTS:
        raise ValueError(f"There are {len(all_series):,} agents or settings. A report takes up to {MAX_AGENTS:,}.")
    _note_near_namesakes(all_series, notes)
    scored = (_score(*named, spec, env_steps, notes) for named in zip(_names(all_series), all_series, strict=True))
    agents = [agent for agent in scored if agent.runs]
    if not agents:
        raise ValueError(" ".join(["There is nothing to report.", *notes.lines()]))

    resamples = statistics.affordable_resamples(sum(len(sample) for agent in agents for sample in agent.samples()))
    for agent in agents:
        agent.aggregates = statistics.aggregates(agent.samples(), resamples, seed)
        if not statistics.has_intervals(agent.samples()):
            notes.add("One seed gives no interval, and these agents have only one on some task", agent.name)
    groups = _alike(agents, spec)
    if len(groups) > 1:
        notes.add("Only agents with the same env_steps and observation are compared; a CSV file has those as columns")
    comparisons = [_compare(*key, group, spec, resamples, seed, notes) for key, group in groups.items()]
    return Report(spec, comparisons, resamples, notes.lines())


def _read(paths: list[Path], benchmark: Benchmark | None, notes: logs.Notes) -> list[Series]:
    for path in (path for path in paths if not path.exists()):
        raise FileNotFoundError(f"There is no file or folder {str(path)!r}.")
    files = {p.resolve(): p for p in paths if not p.is_dir() and p.name not in (run_folder.HEADER, run_folder.EPISODES)}
    sheets = Spreadsheets(notes)
    for path in files.values():
        sheets.read(path)
    found = logs.read_logs([path for path in paths if path.resolve() not in files], notes)
    run_logs = list(logs.fitting(found, benchmark, notes) if benchmark else found)
    logs.note_mismatches(run_logs, notes, budgets_apart=benchmark is None)

    by_identity: dict[Identity, Series] = {}
    for log in run_logs:
        params, budget = log.setting("params") or {}, None if benchmark else log.setting("budget")
        about = run_folder.canonical_json(params), None, log.setting("observation"), log.is_training_run, budget
        identity = Identity(str(log.setting("agent")), *about)
        folders: Any = by_identity.setdefault(identity, Series(identity, params)).tasks
        folders.setdefault(log.task, Folders(log.task)).logs.append(log)
    tables = sheets.series()
    return [*by_identity.values(), *(_fitting(tables, benchmark, notes) if benchmark else tables)]


def _fitting(tables: list[Series], benchmark: Benchmark, notes: logs.Notes) -> list[Series]:
    kept = []
    for series in tables:
        agent, observation = series.identity.agent, series.identity.observation
        if None not in (observation, benchmark.observation) and observation != benchmark.observation:
            notes.add(
                f"Left out, since {benchmark.id} is from {benchmark.observation} and these are not",
                f"{agent} ({observation})",
            )
            continue
        for task in sorted(series.tasks.keys() - benchmark.task_groups.keys()):
            notes.add(f"Left out, since {benchmark.id} does not have these tasks", series.tasks.pop(task).task)
        if not series.identity.has_steps:
            notes.add(f"These agents have no env_steps, and are taken to be at the budget of {benchmark.id}", agent)
        if observation is None and benchmark.observation:
            notes.add(f"These agents have no observation column, and are taken to use {benchmark.observation}", agent)
        kept.append(series)
    return [series for series in kept if series.tasks]


def _names(all_series: list[Series]) -> list[str]:
    """Returns the agents' names. Where several have one name, what differs between them is added."""
    names = logs.names_of((series.identity.agent, series.params) for series in all_series)
    namesakes = collections.defaultdict(list)
    for place, (name, series) in enumerate(zip(names, all_series, strict=True)):
        _, _, source, observation, has_steps, budget = series.identity
        steps = f"{budget:,} steps" if budget else "budget known" if has_steps else "budget unknown"
        origin = "CSV" if any(isinstance(results, Table) for results in series.tasks.values()) else "folders"
        namesakes[name].append((place, (source or origin, observation or "observation unknown", steps)))
    for name, alike in namesakes.items():
        differs = [len(set(column)) > 1 for column in zip(*(facts for _, facts in alike), strict=True)]
        for place, facts in alike if len(alike) > 1 else ():
            names[place] = f"{name} ({', '.join(itertools.compress(facts, differs))})"
    return names


def _note_near_namesakes(all_series: list[Series], notes: logs.Notes) -> None:
    spellings = collections.defaultdict(set)
    for name in (series.identity.agent for series in all_series):
        spellings[re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())].add(name)
    for alike in (names for names in spellings.values() if len(names) > 1):
        notes.add("These names are nearly the same, and are taken for different agents", *map(repr, sorted(alike)))


def _score(name: str, series: Series, benchmark: Benchmark | None, env_steps: int | None, notes: logs.Notes) -> Agent:
    budgets: dict[str, int | None] = dict.fromkeys(series.tasks)
    if series.identity.has_steps and benchmark:
        budgets = {task: benchmark.budget(task) for task in budgets}
    elif series.identity.has_steps:
        budgets = dict.fromkeys(budgets, budget := series.usual_budget() if env_steps is None else env_steps)
        tables = [results for results in series.tasks.values() if isinstance(results, Table)]
        if env_steps is None and any((table.env_steps != budget).any() for table in tables):
            notes.add("Budgets are never pooled, so one was taken (choose with --env-steps)", f"{name} at {budget:,}")
    runs = {}
    for task, results in sorted(series.tasks.items()):
        runs[task] = results.at(budgets[task], benchmark, notes)
        if lost := results.run_count - len(runs[task].scores):
            notes.add("Left out, since they have no result at the budget", f"{lost} run(s) of {name} on {task}")
    shared = set(budgets.values())
    budget_of_all = shared.pop() if len(shared) == 1 else None
    return Agent(name, series, budget_of_all, {task: found for task, found in runs.items() if len(found.scores)})


def _alike(agents: list[Agent], benchmark: Benchmark | None) -> dict[tuple[str | None, int | None], list[Agent]]:
    """Groups agents by kind of observation and budget. One that is just short of another's budget joins it."""
    groups: dict[tuple[str | None, int | None], list[Agent]] = {}
    for agent in sorted(agents, key=lambda agent: -(agent.env_steps or 0)):
        observation, steps = agent.series.identity.observation, agent.env_steps
        if benchmark:
            observation, steps = benchmark.observation or observation, None
        near = (key for key in groups if key[0] == observation and key[1] and steps and steps >= key[1] * logs.NEARLY)
        groups.setdefault(next(near, (observation, steps)), []).append(agent)
    return groups


def _compare(
    observation: str | None,
    env_steps: int | None,
    agents: list[Agent],
    benchmark: Benchmark | None,
    resamples: int,
    seed: int,
    notes: logs.Notes,
) -> Comparison:
    # Leaving out the hard tasks must not win a higher rank.
    agents.sort(key=lambda a: (-len(a.runs), -a.aggregates["iqm"].value, -a.aggregates["mean"].value, a.name))
    tasks = benchmark.tasks if benchmark else sorted({task for agent in agents for task in agent.runs})
    others = published.published_agents(benchmark, observation or "state") if benchmark else {}
    covered = {agent.name: len(agent.runs) for agent in agents} | {n: len(a["tasks"]) for n, a in others.items()}
    for name in (name for name, count in covered.items() if count < len(tasks)):
        warning = "Agents cover different tasks, so their aggregates are not comparable"
        notes.add(warning, f"{name} has {covered[name]} of {len(tasks)}")

    leaders, improvement = agents[:_MOST_COMPARED], {}
    resamples = min(resamples, 2000)
    for ours, theirs in itertools.combinations(leaders, 2):
        if shared := [task for task in ours.runs if task in theirs.runs]:
            samples = [[agent.runs[task].scores for task in shared] for agent in (ours, theirs)]
            improvement[ours.name, theirs.name] = statistics.improvement(samples[0], samples[1], resamples, seed)
    profiles = {agent.name: statistics.profile(agent.samples(), resamples, seed) for agent in leaders}
    if benchmark and len(budgets := np.unique([benchmark.budget(task) for task in tasks])) == 1:
        env_steps = int(budgets[0])
    return Comparison(observation, env_steps, tasks, agents, others, profiles, improvement)
