"""Reading from a run folder how its agent was shown the task."""

from pathlib import Path
from typing import NamedTuple

from mj_control.evaluation import configs
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.conditions import Condition, Description
from mj_control.evaluation.runs.renderers import renderer_of
from mj_control.evaluation.runs.witness import described, shapes_of
from mj_control.suite import EnvConfig
from mj_control.suite.config import CONDITIONS
from mj_control.utils import validation

_INSTEAD = "Describe the task with --config instead."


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
