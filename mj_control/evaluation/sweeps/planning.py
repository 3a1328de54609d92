"""The config with which a sweep's run trains, and those under which it evaluates."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from mj_control.evaluation import configs
from mj_control.evaluation.runs.conditions import Condition
from mj_control.evaluation.runs.run_folder import Record, canonical_json
from mj_control.evaluation.runs.witness import described, recorded
from mj_control.evaluation.scoring.benchmarks import Benchmark
from mj_control.evaluation.sweeps.sweep_file import SweepFile
from mj_control.suite import EnvConfig
from mj_control.suite.config import given_fields
from mj_control.suite.wrappers.distractions import Choice, Distractions
from mj_control.utils import migrating, validation

_SET_BY_THE_SWEEP = ("task", "pixels", "action_repeat")  # a run has one of each


@dataclasses.dataclass(frozen=True)
class Plan:
    """`videos` and `colors` are the sweep file's, for distractions that have none of their own."""

    training: EnvConfig
    evaluation: tuple[EnvConfig, ...] = ()
    videos: str | None = None
    colors: str | None = None

    def stored(self) -> Record:
        """Returns the plan as JSON, for a run's process."""
        evaluation = [config.to_dict() for config in self.evaluation]
        return vars(self) | {"training": self.training.to_dict(), "evaluation": evaluation}

    @classmethod
    def of_stored(cls, stored: Record | None, settings: Record) -> "Plan":
        if stored is None or "version" not in stored["training"]:
            stored = cast(Record, migrating.migration("sweeps.plan")(stored, settings))
        evaluation = tuple(map(EnvConfig.from_dict, stored["evaluation"]))
        return cls(EnvConfig.from_dict(stored["training"]), evaluation, stored["videos"], stored["colors"])

    def under(self, condition: EnvConfig | Mapping[str, Any]) -> EnvConfig:
        """Returns the task as training shows it, but with these fields in place of training's condition."""
        fields = given_fields(condition)
        for name in _SET_BY_THE_SWEEP:
            if fields.get(name) not in (None, own := getattr(self.training, name)):
                raise ValueError(f"This run's {name} is {own!r} for all of its environments. Leave that argument out.")
        fields = self.training.presentation().fields() | fields | {"task": self.training.task}
        fields["distractions"] = self.distractions(fields.get("distractions"))
        return EnvConfig(**fields)

    def distractions(self, choice: Choice) -> Distractions:
        """A name means the sweep's own of that name, with its videos."""
        asked = Distractions.of("none" if choice is None else choice, self.videos, self.colors)
        if asked and not self.training.pixels:
            raise ValueError(
                'Distractions change only what is seen. Give "observation": "pixels", or a benchmark from pixels.'
            )
        own = (config.distractions for config in (*self.evaluation, self.training) if config.distractions)
        return next((each for each in own if isinstance(choice, str) and each.name == asked.name), asked)


def own_fields(file: SweepFile, path: Path) -> configs.Fields:
    with validation.at(f"{path}, config"):
        return given_fields(file.config or {})


def plan_of(task: str, file: SweepFile, path: Path, benchmark: Benchmark | None) -> Plan:
    """Returns what the file asks for on one task."""
    fields, pixels = own_fields(file, path), file.observation and file.observation == "pixels"
    keys = configs.of_flags(pixels=pixels, action_repeat=file.action_repeat, distractions=file.distractions)
    if repeated := keys.keys() & fields.keys():
        raise ValueError(f"{path}, config: {min(repeated)} is also set by a key outside it. Keep one.")
    if fields.get("task") not in (None, task):
        raise ValueError(f"{path}, config: Its task is {fields['task']}, but the sweep has {task}. Leave that out.")
    if file.evaluation_configs and file.evaluation_distractions:
        raise ValueError(f"{path}, evaluation_distractions: Give them inside evaluation_configs, or leave that out.")
    base = (
        benchmark.config(task).replace(distractions=benchmark.training_distractions) if benchmark else EnvConfig(task)
    )
    fields = base.fields() | fields | keys | {"task": task}
    shown = fields.pop("distractions", None)
    sources = (each and os.path.abspath(os.path.expanduser(each)) for each in (file.videos, file.colors))
    with validation.at(f"{path}, config"):
        plan = Plan(EnvConfig(**fields), (), *sources)
    with validation.at(f"{path}, distractions"):
        training = plan.training.replace(distractions=plan.distractions(shown))

    evaluation, tested = [], benchmark.distractions if benchmark else None
    for index, entry in enumerate(file.evaluation_configs or ()):
        with validation.at(f"{path}, evaluation_configs[{index}]"):
            evaluation.append(plan.under({"distractions": tested} | given_fields(entry)))
    usual = [] if evaluation else [tested or training.distractions]
    for index, choice in enumerate(file.evaluation_distractions or usual):
        with validation.at(f"{path}, evaluation_distractions[{index}]"):
            evaluation.append(training.replace(distractions=plan.distractions(choice)))
    if not any(config.distractions for config in (training, *evaluation)):
        with validation.at(f"{path}, {'videos' if file.videos else 'colors'}"):
            Distractions.of(None, file.videos, file.colors)  # which refuses either
    return dataclasses.replace(plan, training=training, evaluation=tuple(dict.fromkeys(evaluation)))


def settings_of(plan: Plan, file: SweepFile, path: Path) -> Record:
    """Returns the settings that describe a plan. Making each of its environments finds what is missing or broken."""
    training = _recorded(plan.training, f"{path}, {'config' if file.config else 'distractions'}")
    key = "evaluation_configs" if file.evaluation_configs else "evaluation_distractions"
    evaluation = [_recorded(config, f"{path}, {key}[{index}]") for index, config in enumerate(plan.evaluation)]
    conditions = list(map(Condition.of, evaluation)) if file.evaluation_configs else []
    for index, condition in enumerate(conditions):
        if (first := conditions.index(condition)) < index:
            raise ValueError(
                f"{path}, {key}[{index}]: This has the same physics, distractions and perturbations as entry {first}, "
                "so a report would pool them. Keep one."
            )
    settings = {"config": training["config"]} if len(training["config"]) > 1 else {}  # it always has a version
    if any("distractions" in each for each in (training, *evaluation)):
        settings["distractions"] = training.get("distractions")
    if file.evaluation_configs:
        settings[key] = sorted(evaluation, key=canonical_json)
    elif "distractions" in settings:
        settings[key] = sorted((each.get("distractions") for each in evaluation), key=canonical_json)
    return settings


def _recorded(config: EnvConfig, place: str) -> Record:
    rest = config.without(*_SET_BY_THE_SWEEP, "distractions")
    if not (rest.fields() or config.distractions):
        return recorded(rest, None)
    with validation.at(place):
        return recorded(rest, described(config.wrap(configs.example_of(config))))
