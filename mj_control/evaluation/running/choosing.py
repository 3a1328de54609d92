"""From the arguments of `evaluate`, `video` and `view` to the config of each task that is to be played."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mj_control import suite
from mj_control.evaluation import configs
from mj_control.evaluation.configs import Configs, Fields
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.conditions import Condition, Description
from mj_control.evaluation.runs.witness import described, renderer_of, shapes_of
from mj_control.evaluation.scoring.benchmarks import Benchmark, benchmark_spec
from mj_control.suite import EnvConfig
from mj_control.suite.config import CONDITIONS
from mj_control.suite.wrappers.distractions import Distractions, Location
from mj_control.utils import validation

Tasks = Iterable[str | tuple[str, str]]


_INSTEAD = "Describe the task with --config instead."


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
        raise ValueError(
            "A benchmark sets the observation kind and the action repeat. Leave those out, or leave out the benchmark."
        )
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


def _base(task: str, benchmark: Benchmark | None, trained: "TrainedAs | None") -> EnvConfig:
    base = benchmark.config(task) if benchmark else EnvConfig(task)
    if trained is None:
        return base
    conditions = {name: value for name, value in base.fields().items() if name in CONDITIONS}
    return trained.config.replace(task=task, **conditions)


def _filled_in(base: EnvConfig, fields: Fields, sources: tuple[Location, Location]) -> EnvConfig:
    fields = base.fields() | fields | {"task": base.task}
    fields["distractions"] = Distractions.of(fields.get("distractions"), *sources)
    return EnvConfig(**fields)


class TrainedAs(NamedTuple):
    folder: Path
    config: EnvConfig
    distractions: Description

    @classmethod
    def read(cls, folder: Path, keeps_condition: bool) -> "TrainedAs":
        """Takes the episodes of training, or all if there are none. It refuses what a config cannot bring back."""
        if not (folder / run_folder.HEADER).is_file():
            example = next(folder.glob(f"**/{run_folder.HEADER}"), None) if folder.is_dir() else None
            hint = f", such as {example.parent}" if example else ""
            raise FileNotFoundError(f"{str(folder)!r} has no {run_folder.HEADER}. Name the folder of one run{hint}.")
        lines = {}  # the last of each kind
        for line in run_folder.read_episodes(folder):
            lines[line.get("type") == run_folder.TRAINING, line["task"], Condition.of(line)] = line
        has_trained = any(is_training for is_training, _, _ in lines)
        *others, last = [line for key, line in lines.items() if key[0] == has_trained] or [{}]
        if not last.get("config"):
            cause = "is from an earlier release, or not of a task of the suite" if last else "has no episode yet"
            raise ValueError(f"{folder} does not say how its task was shown: it {cause}. {_INSTEAD}")
        if keeps_condition and (last.get("edited") or any(line["task"] == last["task"] for line in others)):
            cause = f"was edited {last['edited']}" if last.get("edited") else "varied between episodes"
            raise ValueError(f"The physics in {folder} {cause}. Add --config, with the condition to test under.")
        with validation.at(str(folder)):
            config = EnvConfig.from_dict(last["config"])
        _require_same_form(folder, config.without(*CONDITIONS))
        return cls(folder, config if keeps_condition else config.presentation(), last.get("distractions"))

    def require_same_distractions(self, config: EnvConfig) -> None:
        """A run has hashes of its videos and colours, and no paths."""
        before = Condition.of({"distractions": self.distractions})
        now = Condition.of({"distractions": described(config.wrap_scene(configs.example_of(config)))})
        if now != before:
            raise ValueError(
                f"{self.folder} was played with {before}, and this would be {now}. Give its videos or colours as "
                "--video-folder or --color-table, or choose others with --distractions."
            )


def _require_same_form(folder: Path, config: EnvConfig) -> None:
    header, env = run_folder.read_header(folder), config.wrap(configs.example_of(config))
    before, now = header.get("shapes"), shapes_of(env)
    if before and before != now:
        name = next(name for name in before | now if before.get(name) != now.get(name))
        raise ValueError(
            f"In {folder}, {name} was {before.get(name, 'absent')}, which its config does not give. {_INSTEAD}"
        )
    if config.pixels and (renderer := header.get("renderer")) not in (None, renderer_of(env)):
        raise ValueError(f"The frames in {folder} were drawn by {renderer!r}. Set MJ_CONTROL_RENDERER={renderer}.")
