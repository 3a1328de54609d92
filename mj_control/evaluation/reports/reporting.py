"""From inputs to a report."""

import itertools
from typing import Any

import numpy as np

from mj_control.evaluation.reports import published, statistics
from mj_control.evaluation.reports.findings import Agent, Comparison, Grid, in_natural_order
from mj_control.evaluation.reports.result import Report
from mj_control.evaluation.reports.series import Runs, Series
from mj_control.evaluation.runs.conditions import Condition
from mj_control.evaluation.scoring import agents as scoring
from mj_control.evaluation.scoring import logs
from mj_control.evaluation.scoring.benchmarks import Benchmark, benchmark_spec
from mj_control.evaluation.scoring.csv_options import CsvOptions
from mj_control.utils import validation

_MOST_COMPARED = 8  # pair by pair, and in plots

_Alike = tuple[str | None, Condition, int | None]  # observation, condition and budget


def report(
    inputs: scoring.Inputs,
    benchmark: str | None = None,
    *,
    env_steps: int | None = None,
    seed: int = 0,
    tasks: scoring.Tasks = None,
    **csv_options: Any,
) -> Report:
    """Compares the agents in run folders and CSV files.

    Args:
        inputs: CSV files, and folders in or under which there are runs.
        benchmark: An id. It supplies the tasks, the budget, the scorer and published results.
        env_steps: The budget at which to score. By default, the step count at which most of an agent's runs end.
        seed: For the bootstrap.
        tasks: Includes only these tasks, also for published agents.
        **csv_options: How to read the CSV files, as the command's flags do: `column={"return": "reward"}`,
            `set={"agent": "mine"}`, `where={"metric": "avg_return"}`, `ignore=["success"]`,
            `path_pattern="{agent}/{task}/{seed}/eval.csv"`, `step_column="frame"` and `action_repeat=2`.
    """
    if benchmark is not None and env_steps is not None:
        raise ValueError("A benchmark sets the number of steps. Give a benchmark or --env-steps, not both.")
    if env_steps is not None:
        validation.check_int("env_steps", env_steps, 0)
    validation.check_int("seed", seed, 0)
    spec, notes = None if benchmark is None else benchmark_spec(benchmark), logs.Notes()
    has_budget = spec is not None or env_steps is not None
    chosen = scoring.chosen_tasks(tasks, spec)
    found = scoring.read(inputs, spec, chosen, CsvOptions.of(csv_options), has_budget, notes)
    scored = (_score(agent, spec, env_steps, notes) for agent in found)
    agents = [agent for agent in scored if agent.runs]
    if not agents:
        raise ValueError(" ".join(["There is nothing to report.", *notes.lines()]))

    resamples = statistics.affordable_resamples(sum(len(sample) for agent in agents for sample in agent.samples()))
    for agent in agents:
        agent.aggregates = statistics.aggregates(agent.samples(), resamples, seed)
        if not statistics.has_intervals(agent.samples()):
            notes.add("One seed gives no interval, and these agents have only one on some task", agent.name)
    groups = _alike(agents, spec, by_condition=True)
    if len({(observation, steps) for observation, _, steps in groups}) > 1:
        notes.add("Only agents with the same env_steps and observation are compared; a CSV file has those as columns")
    comparisons = [_compare(*key, group, spec, chosen, resamples, seed, notes) for key, group in groups.items()]
    comparisons.sort(key=lambda comparison: in_natural_order(comparison.condition.changes))
    grids = (
        Grid.of(observation, steps, group) for (observation, _, steps), group in _alike(agents, spec, False).items()
    )
    return Report(spec, comparisons, resamples, notes.lines(), [grid for grid in grids if len(grid.columns) > 1])


def _score(agent: scoring.AgentLogs, benchmark: Benchmark | None, env_steps: int | None, notes: logs.Notes) -> Agent:
    series, budget = Series.of(agent), None
    if series.identity.has_steps and benchmark:
        budgets = {benchmark.budget(task) for task in series.tasks}
        budget = budgets.pop() if len(budgets) == 1 else None
    elif series.identity.has_steps:
        budget = series.usual_budget() if env_steps is None else env_steps
        sheets = (log for found in agent.tasks.values() for log in found if log.is_sheet)
        if env_steps is None and any((log.env_steps != budget).any() for log in sheets):
            notes.add(
                "Without --env-steps, agents are scored where most of their runs end", f"{agent.name} at {budget:,}"
            )
    scores = scoring.score(agent, benchmark, budget, notes)
    runs = {
        task: Runs(np.array([run.mean_return for _, run in found]), np.array([run.score for _, run in found]))
        for task, found in scores.runs.items()
    }
    return Agent(
        agent.name, agent.stem, series, budget, runs, {}, scores.departures, scores.by_task, scores.benchmark_score
    )


def _alike(agents: list[Agent], benchmark: Benchmark | None, by_condition: bool) -> dict[_Alike, list[Agent]]:
    """Groups agents by observation, condition and budget. One that is just short of another's budget joins it."""
    groups: dict[_Alike, list[Agent]] = {}
    for agent in sorted(agents, key=lambda agent: -(agent.env_steps or 0)):
        observation, steps = agent.series.identity.observation, agent.env_steps
        shown = (agent.series.identity.condition or Condition())._replace(sources="") if by_condition else Condition()
        if benchmark:
            observation, steps = benchmark.observation or observation, None
            shown = shown._replace(distractions=Condition.named(benchmark.distractions).distractions)
        alike = (key for key in groups if key[:2] == (observation, shown))
        near = (key for key in alike if key[2] and steps and steps >= key[2] * logs.NEARLY)
        groups.setdefault(next(near, (observation, shown, steps)), []).append(agent)
    return groups


def _compare(
    observation: str | None,
    condition: Condition,
    env_steps: int | None,
    agents: list[Agent],
    benchmark: Benchmark | None,
    chosen: list[str] | None,
    resamples: int,
    seed: int,
    notes: logs.Notes,
) -> Comparison:
    # Leaving out the hard tasks must not win a higher rank.
    agents.sort(key=lambda a: (-len(a.runs), -a.aggregates["iqm"].value, -a.aggregates["mean"].value, a.name))
    tasks = benchmark.tasks if benchmark else sorted({task for agent in agents for task in agent.runs})
    tasks = [task for task in tasks if chosen is None or task in chosen]
    is_standard = not condition.changes
    others = published.published_agents(benchmark, tasks, observation or "state") if benchmark and is_standard else {}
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
    return Comparison(observation, env_steps, tasks, agents, others, profiles, improvement, condition)
