"""Scoring runs on a benchmark."""

import dataclasses
from typing import Any

import numpy as np

from mj_control.evaluation.runs.run_folder import Record
from mj_control.evaluation.scoring import agents
from mj_control.evaluation.scoring.agents import Inputs
from mj_control.evaluation.scoring.benchmarks import Benchmark, benchmark_spec
from mj_control.evaluation.scoring.csv_options import CsvOptions
from mj_control.evaluation.scoring.logs import Notes
from mj_control.evaluation.scoring.scorers import task_score


@dataclasses.dataclass
class Scores:
    """How agents did on a benchmark.

    Attributes:
        benchmark: Its id.
        agents: Best first, for each: its `score`, in which a missing run is 0; the `mean` over the runs that it has;
            its `departures` from the protocol; under `tasks`, those three and the `runs` for each task; and under
            `missing`, how many runs each task lacks. It also has its `condition` and `distractions`, and its
            `training_condition` and `training_distractions`.
        warnings: What was left out, or makes the scores less comparable.
    """

    benchmark: str
    agents: dict[str, dict[str, Any]]
    warnings: list[str]


def score(folders: Inputs, benchmark: str, *, tasks: agents.Tasks = None, **csv_options: Any) -> Scores:
    """Scores the runs in or under these folders, and in these CSV files. Agents and their parameters are kept apart.

    The keywords are those of `report`.
    """
    spec, notes = benchmark_spec(benchmark), Notes()
    found = agents.read(folders, spec, tasks, CsvOptions.of(csv_options), True, notes)
    kinds = {agent.identity.observation for agent in found} - {None}
    for agent in found:
        if len(kinds) > 1 and agent.identity.observation and not agent.name.endswith(")"):
            agent.name += f" ({agent.identity.observation})"
    scored = {agent.name: agents.score(agent, spec, None, notes) for agent in found}
    shown: Record = {agent.name: agent.identity.conditions_as_json() for agent in found}
    figures = {name: _figures(each, spec) | shown[name] for name, each in scored.items() if each.runs}
    if not figures:
        raise ValueError(" ".join([f"No run counts towards {spec.id}.", *notes.lines()]))
    return Scores(spec.id, dict(sorted(figures.items(), key=lambda item: -item[1]["score"])), notes.lines())


def _figures(agent: agents.AgentScores, benchmark: Benchmark) -> dict[str, Any]:
    tasks = {}
    for task in benchmark.tasks:
        found = agent.runs.get(task, [])
        tasks[task] = {
            "score": task_score(benchmark.task_spec(task), [run.result for _, run in found]),
            "mean": float(np.mean([run.score for _, run in found])) if found else None,
            "departures": agent.by_task.get(task, []),
            "runs": [
                {
                    "folder": str(log.folder),
                    "seed": log.setting("seed"),
                    "scores": list(map(float, run.result["scores"])),
                }
                for log, run in found
            ],
        }
    return {
        "score": agent.benchmark_score,
        "mean": float(np.mean([tasks[task]["mean"] for task in agent.runs])),  # type: ignore[arg-type]
        "departures": agent.departures,
        "tasks": tasks,
        "missing": benchmark.missing_runs(agent.runs),
    }
