"""From a sweep file to its runs: tasks × settings × seeds."""

import collections
import contextlib
import hashlib
import inspect
import itertools
import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mj_control import suite
from mj_control.evaluation import configs, user_code
from mj_control.evaluation.runs.run_folder import Record, canonical_json
from mj_control.evaluation.scoring.benchmarks import Benchmark, benchmark_spec
from mj_control.evaluation.sweeps import planning
from mj_control.evaluation.sweeps.jobs import Job
from mj_control.evaluation.sweeps.sweep_file import SweepFile

MAX_RUNS = 100_000
_DEFAULT_STEPS = 100_000
_LONGEST_LABEL = 60


class _Protocol(NamedTuple):
    task: str
    plan: planning.Plan
    seeds: int
    steps: int


def results_folder(path: Path) -> Path:
    """Experiments/a/b.json writes to Results/a/b, and a b.json elsewhere to Results/b in the working folder."""
    path = Path(os.path.abspath(path))
    top = next((parent for parent in path.parents if parent.name == "Experiments"), None)
    below = Path(path.name) if top is None else path.relative_to(top)
    return (Path.cwd() if top is None else top.parent) / "Results" / below.with_suffix("")


def plan(file: SweepFile, path: Path, out: Path, imports: Sequence[str]) -> list[Job]:
    """Returns the runs, seed by seed, so that a sweep that is cut short has tried everything once."""
    for index, name in enumerate(file.imports):
        with _at(path, f"imports[{index}]"):
            user_code.import_user_module(name)
    with _at(path, "benchmark"):
        benchmark = None if file.benchmark is None else benchmark_spec(file.benchmark)
        if benchmark and (file.observation or file.action_repeat):
            raise ValueError(
                "A benchmark sets the observation and the action_repeat. Leave those out, or leave out the benchmark."
            )
    protocols = [_protocol(task, file, path, benchmark) for task in _tasks(file, path, benchmark)]
    axes = {name: _axis(values, path, name) for name, values in file.meta_parameters.items()}
    count, runs_each = math.prod(map(len, axes.values())), sum(protocol.seeds for protocol in protocols)
    if count * runs_each > MAX_RUNS:
        raise ValueError(
            f"{path}: the grid has {_many(count)} settings of {_many(runs_each)} runs each, "
            f"and the most is {MAX_RUNS:,} runs. Shorten the lists, or split the file."
        )
    with _at(path, "agent"):
        _require_one_argument(file.agent)
    plans = {protocol.task: protocol.plan.stored() for protocol in protocols}
    recorded = {protocol.task: planning.settings_of(protocol.plan, file, path) for protocol in protocols}

    modules = list(dict.fromkeys([*imports, *file.imports, *(_home(protocol.plan.training) for protocol in protocols)]))
    settings = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    labels, working_folder = list(map(_folder_name, settings)), os.getcwd()
    return [
        Job(out / f"{task}/{label}/seed-{seed}", file.agent, modules, working_folder, header, plans[task])
        for seed in range(max(protocol.seeds for protocol in protocols))
        for protocol in protocols
        if seed < protocol.seeds
        for params, label in zip(settings, labels, strict=True)
        for task, header in [(protocol.task, _settings(file, protocol, params, seed) | recorded[protocol.task])]
    ]


def _many(count: int) -> str:
    return f"{count:,}" if count < 10**15 else f"about 1e{math.log10(count):.0f}"


@contextlib.contextmanager
def _at(path: Path, place: str) -> Iterator[None]:
    """Users' modules may raise anything when they are imported, or exit."""
    try:
        yield
    except (Exception, SystemExit) as error:
        trace = user_code.format_traceback(error)
        ours = isinstance(error, ValueError | OSError) and "\n" not in trace
        raise ValueError(
            f"{path}, {place}: {error if ours else f'It cannot be imported.{os.linesep}{trace}'}"
        ) from None


def _tasks(file: SweepFile, path: Path, benchmark: Benchmark | None) -> list[str]:
    if file.tasks and (file.environment or file.task):
        raise ValueError(f"{path}, tasks: Give either this, or environment and task.")
    key, names = ("tasks", file.tasks) if file.tasks else ("task", file.task)
    if not (names or file.environment) and (own := planning.own_fields(file, path).get("task")):
        key, names = "config.task", [own]
    task_named = benchmark.task_named if benchmark else suite.canonical_task
    found = []
    environments: Sequence[str | None] = file.environment or [None]
    for environment in environments:
        with _at(path, "environment"):
            domain = None if environment is None else suite.canonical_domain(environment)
        if names is None:
            tagged = map("-".join, suite.tasks_tagged(None if domain else "benchmarking", extras=True))
            found += [t for t in (benchmark.tasks if benchmark else tagged) if not domain or t.startswith(f"{domain}-")]
        for index, name in enumerate(names or ()):
            with _at(path, f"{key}[{index}]"):
                found.append(task_named(f"{domain}-{name}" if domain else name))
    if not found:
        raise ValueError(f"{path}, environment: The benchmark has no task there.")
    return list(dict.fromkeys(found))


def _protocol(task: str, file: SweepFile, path: Path, benchmark: Benchmark | None) -> _Protocol:
    seeds, steps = (benchmark.seeds(task), benchmark.budget(task)) if benchmark else (1, _DEFAULT_STEPS)
    found = planning.plan_of(task, file, path, benchmark)
    return _Protocol(task, found, file.number_of_runs or seeds, file.number_of_steps or steps)


def _home(config: suite.EnvConfig) -> str:
    if (home := user_code.home_of(config.factory)) is None:
        raise ValueError(f"A sweep's runs cannot import {config.task}. Define it in a .py file, not in a notebook.")
    return home


def _axis(values: Any, path: Path, name: str) -> list[Any]:
    if not isinstance(values, list):
        return [values]
    with _at(path, f"meta_parameters.{name}"):
        if not values:
            raise ValueError(
                "The list is empty, so there would be no runs. For an empty list as the value, write [[]]."
            )
        [(commonest, count)] = collections.Counter(map(canonical_json, values)).most_common(1)
        if count > 1:
            raise ValueError(
                f"Each item of a list gives a run, and {commonest} is in this list twice. For one list as the value, "
                "write [[...]]."
            )
    return values


def _require_one_argument(name: str) -> None:
    function = user_code.find_function(name)
    try:
        inspect.signature(function).bind(None)
    except TypeError as error:
        raise ValueError(f"{name} must take one argument, the run: {error}.") from None


def _folder_name(params: Record) -> str:
    """The label is for people. The hash keeps apart what it cannot."""
    label = re.sub(r"[^A-Za-z0-9=,.+_-]+", "", ",".join(f"{key}={value}" for key, value in sorted(params.items())))
    digest = hashlib.sha256(canonical_json(params).encode(errors="surrogatepass")).hexdigest()[:12]
    return f"{label.lstrip('.-')[:_LONGEST_LABEL] or 'default'}-{digest}"


def _settings(file: SweepFile, protocol: _Protocol, params: Record, seed: int) -> Record:
    return {
        "agent": file.name or file.agent,
        "task": protocol.task,
        "seed": seed,
        "observation": configs.observation_of(protocol.plan.training),
        "action_repeat": protocol.plan.training.action_repeat,
        "params": params,
        "sub_sample": file.sub_sample,
        "budget": protocol.steps,
        "sweep": True,
    }
