"""From the arguments of `evaluate`, `video` and `view` to the config of each task that is to be played."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mj_control import suite
from mj_control.evaluation import configs
from mj_control.evaluation.configs import Configs, Fields
from mj_control.evaluation.running.like import TrainedAs
from mj_control.evaluation.scoring.benchmarks import Benchmark, benchmark_spec
from mj_control.suite import EnvConfig
from mj_control.suite.config import CONDITIONS
from mj_control.suite.wrappers.distractions import Distractions, Location
from mj_control.utils import validation

Tasks = Iterable[str | tuple[str, str]]


class Selection(NamedTuple):
    """One config of the user's, filled in for each task."""

    configs: list[EnvConfig]
    place: str | None  # in the user's file or list
    is_listed: bool
    own_task: str | None  # if the config names one

    def naming_mistakes(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self.place is None else validation.at(self.place)


def choose(
    tasks: Tasks | None = None,
    tag: str | None = None,
    benchmark: str | None = None,
    like: str | os.PathLike[str] | None = None,
    config: Configs | None = None,
    flags: Fields | None = None,
    sources: tuple[Location, Location] = (None, None),
    usual_tasks: Iterable[str] = (),
) -> list[Selection]:
    """Flags overrule a config, which overrules the run that it is `like`, which overrules the benchmark.

    `sources` are the videos and the colours for distractions. `usual_tasks` serve if nothing else names any.
    """
    flags, spec = flags or {}, None if benchmark is None else benchmark_spec(benchmark)
    if spec and flags.keys() & {"pixels", "action_repeat"}:
        raise ValueError("A benchmark sets the observation kind and the action repeat. Leave those out, or it.")
    # A config or a benchmark says what the policy is tested under. Without them, it is what it was trained under.
    keeps_condition = config is None and spec is None
    trained = None if like is None else TrainedAs.read(Path(like), keeps_condition)
    by_place, is_listed = ({"": {}}, False) if config is None else configs.read(config)
    named = _names(tasks, tag)
    usual = [trained.config.task] if trained else spec.tasks if spec else usual_tasks or _names(None, "benchmarking")

    selections = []
    for place, fields in by_place.items():
        selection = Selection([], place or None, is_listed, fields.get("task"))
        names = [selection.own_task] if selection.own_task else usual
        if tasks is not None or tag is not None:
            names = named or (spec.tasks if spec else [])
        with selection.naming_mistakes():
            found = (_filled_in(_base(name, spec, trained), fields | flags, sources) for name in names)
            selection.configs.extend(dict.fromkeys(found))
        if not selection.configs:
            raise ValueError("There are no tasks to evaluate. Name some, or give None for those of BENCHMARKING.")
        selections.append(selection)
    if trained and keeps_condition and "distractions" not in flags:
        trained.require_same_distractions(selections[0].configs[0])
    return selections


def _names(tasks: Tasks | None, tag: str | None) -> list[str]:
    listed = [tasks] if isinstance(tasks, str) else tasks or ()
    names = [suite.canonical_task(task if isinstance(task, str) else "-".join(task)) for task in listed]
    return names + ([] if tag is None else list(map("-".join, suite.tasks_tagged(tag))))


def _base(task: str, benchmark: Benchmark | None, trained: TrainedAs | None) -> EnvConfig:
    base = benchmark.config(task) if benchmark else EnvConfig(task)
    if trained is None:
        return base
    conditions = {name: value for name, value in base.fields().items() if name in CONDITIONS}
    return trained.config.replace(task=task, **conditions)


def _filled_in(base: EnvConfig, fields: Fields, sources: tuple[Location, Location]) -> EnvConfig:
    fields = base.fields() | fields | {"task": base.task}
    fields["distractions"] = Distractions.of(fields.get("distractions"), *sources)
    return EnvConfig(**fields)
