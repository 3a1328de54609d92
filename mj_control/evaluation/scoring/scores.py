"""Scoring run folders on a benchmark."""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.scoring import logs
from mj_control.evaluation.scoring.benchmarks import Benchmark, benchmark_spec
from mj_control.evaluation.scoring.scorers import task_score

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


@dataclasses.dataclass
class Scores:
    """How agents did on a benchmark.

    Attributes:
        benchmark: Its id.
        agents: Best first, for each: its `score`; under `tasks`, each task's `score` and `runs`; and under `missing`,
            how many runs each task lacks.
        warnings: What was left out, or makes the scores less comparable.
    """

    benchmark: str
    agents: dict[str, dict[str, Any]]
    warnings: list[str]


def score(folders: Inputs, benchmark: str) -> Scores:
    """Scores the runs in or under these folders. Agents, and their different parameters, are scored apart."""
    spec, notes = benchmark_spec(benchmark), logs.Notes()
    found = list(logs.fitting(logs.read_logs(as_paths(folders), notes), spec, notes))
    if not found:
        raise ValueError(" ".join([f"No run counts towards {spec.id}.", *notes.lines()]))
    logs.note_mismatches(found, notes)
    kinds = {log.setting("observation") for log in found}
    by_agent: dict[str, list[logs.Log]] = {}
    for name, log in zip(
        logs.names_of((g.setting("agent"), g.setting("params") or {}) for g in found), found, strict=True
    ):
        by_agent.setdefault(f"{name} ({log.setting('observation')})" if len(kinds) > 1 else name, []).append(log)
    agents = {name: _score_agent(runs, spec, notes) for name, runs in by_agent.items()}
    return Scores(spec.id, dict(sorted(agents.items(), key=lambda item: -item[1]["score"])), notes.lines())


def scored(log: logs.Log, benchmark: Benchmark, notes: logs.Notes) -> run_folder.Record:
    result = log.scored(benchmark)
    if any(result.get("missing_episodes", ())):
        notes.add("These runs have too few episodes within the budget; the others count as the floor", log.folder)
        if log.steps_trained > benchmark.budget(log.task) and log.is_evaluation.any():
            notes.add("Evaluations after the budget was overrun do not count, so evaluate earlier in", log.folder)
    return result


def as_paths(inputs: Inputs) -> list[Path]:
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    if not paths:
        raise ValueError("There is nothing to read. Name at least one folder or file.")
    return paths


def _score_agent(runs: list[logs.Log], benchmark: Benchmark, notes: logs.Notes) -> dict[str, Any]:
    results: dict[str, list[Any]] = {task: [] for task in benchmark.tasks}
    tasks: dict[str, Any] = {task: {"score": 0.0, "runs": []} for task in benchmark.tasks}
    for log in runs:
        results[log.task].append(result := scored(log, benchmark, notes))
        run = {"folder": str(log.folder), "seed": log.setting("seed"), "scores": list(map(float, result["scores"]))}
        tasks[log.task]["runs"].append(run)
    for task, figures in tasks.items():
        figures["score"] = task_score(benchmark.task_spec(task), results[task])
    return {
        "score": float(benchmark.score_benchmark(results)),
        "tasks": tasks,
        "missing": benchmark.missing_runs(results),
    }
