"""`collect`: an evaluation whose episodes are kept as a data set."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from mj_control.evaluation import configs, policies, user_code
from mj_control.evaluation.datasets import for_minari
from mj_control.evaluation.datasets.episodes import EXORL, FORMATS, MINARI, PATTERN, EpisodeFiles
from mj_control.evaluation.running.choosing import Selection, choose
from mj_control.evaluation.running.evaluator import Evaluator
from mj_control.evaluation.running.options import EpisodeOptions, PolicyOptions, WorkerOptions
from mj_control.evaluation.running.pool import EpisodeFailure
from mj_control.evaluation.runs import run_folder
from mj_control.suite import EnvConfig
from mj_control.suite.wrappers.distractions import Choice, Location
from mj_control.utils import locks, validation
from mj_control.utils.arrays import Array


@dataclasses.dataclass
class Collection:
    """A data set that has been collected.

    Attributes:
        folder: Where it is.
        dataset_id: For Minari, the name that `minari.load_dataset` takes once MINARI_DATASETS_PATH is `out`.
        returns: Of each episode, in the order of the seeds, or NaN if it failed.
        failures: If there are any, the data set is not whole, and the same call tries them again.
    """

    folder: Path
    dataset_id: str | None
    returns: Array
    failures: list[EpisodeFailure]


def collect(
    policy: str | policies.Factory,
    task: str | EnvConfig | None,
    out: str | os.PathLike[str],
    episodes: int = 100,
    seed: int = 0,
    *,
    noise: float = 0.0,
    format: str = EXORL,
    name: str | None = None,
    config: configs.Configs | None = None,
    like: str | os.PathLike[str] | None = None,
    policy_args: Mapping[str, Any] | None = None,
    workers: int | None = None,
    batch_size: int | None = None,
    timeout: float | None = None,
    imports: Iterable[str] = (),
    progress: Callable[[int, int], None] | None = None,
    pixels: bool | None = None,
    action_repeat: int | None = None,
    size: int | None = None,
    frame_stack: int | None = None,
    camera: int | str | None = None,
    step_limit: int | None = None,
    distractions: Choice = None,
    video_folder: Location = None,
    color_table: Location = None,
) -> Collection:
    """Plays a policy's episodes into a data set. A second call with the same `out` resumes.

    Args:
        policy: A name such as "expert", or a factory.
        task: Such as "cheetah-run", or an `EnvConfig`. It may be None if `config` or `like` names one.
        out: For "exorl", the folder of the episodes' files. For "minari", a folder of data sets.
        episodes: The number of episodes.
        seed: Episode k has the seed `seed + k`.
        noise: The standard deviation of Gaussian noise on the actions, where those are from -1 to 1, and in
            proportion for other bounds. All actions are clipped to the bounds.
        format: "exorl" or "minari".
        name: The name of a Minari data set, within its task. By default it is the policy's name.

    The other arguments are those of `evaluate`.
    """
    worker_options = WorkerOptions.of(workers, timeout, imports)
    for module in worker_options.imports:
        user_code.import_user_module(module)
    if isinstance(task, EnvConfig):
        if config is not None:
            raise ValueError("A config was given both as the task and as `config`. Give only one.")
        task, config = None, task
    if task is None and config is None and like is None:
        raise ValueError("Name a task, such as cheetah-run.")
    view = {"pixels": pixels, "action_repeat": action_repeat, "frame_stack": frame_stack, "distractions": distractions}
    flags, tasks = configs.of_flags(size, camera, **view), None if task is None else [task]
    selection = _the_one(choose(tasks, None, None, like, config, flags, (video_folder, color_table)))
    chosen = configs.shortened(selection.configs[0], step_limit)

    keeper = EpisodeFiles(str(format).strip().lower(), float(validation.check_number("noise", noise)), seed)
    _require_storable(chosen, keeper.format, name)
    policy_options = PolicyOptions.of(policy, policy_args)
    episode_options = EpisodeOptions.of(episodes, seed, batch_size, 0, True, pixels=chosen.pixels)
    episode_options = dataclasses.replace(episode_options, keeper=keeper)
    label = policy_options.name.rpartition(":")[2].partition(" ")[0]
    dataset_id = for_minari.dataset_id(chosen.task, name or label) if keeper.format == MINARI else None
    folder = Path(out, dataset_id or "")
    _require_nothing_to_overwrite(folder, keeper.format)

    evaluator = Evaluator([policy_options], [selection], step_limit, episode_options, None, worker_options)
    played = evaluator.run(folder, progress or (lambda done, total: None))
    if not played.failures and dataset_id:
        about = {"dataset_id": dataset_id, "algorithm_name": policy_options.agent}
        about["description"] = f"Collected by mj_control, with action noise {keeper.noise:g}."
        _finish_for_minari(folder, episode_options.seeds, chosen, about)
    elif not played.failures:
        _episode_files(folder, episodes)
    return Collection(folder, dataset_id, played.returns[chosen.task], played.failures)


def _the_one(selections: list[Selection]) -> Selection:
    if len(selections) > 1 or len(selections[0].configs) > 1:
        raise ValueError("A data set is of one task under one config. Name a task, and collect each config by itself.")
    return selections[0]._replace(is_listed=False)


def _require_storable(config: EnvConfig, format: str, name: str | None) -> None:
    if format not in FORMATS:
        raise ValueError(validation.unknown("format", format, FORMATS))
    if config.distractions and not config.pixels:
        raise ValueError("Distractions change only what is seen, and this would store the state. Give --pixels.")
    if format == MINARI:
        for_minari.require_installed()
        config.to_json()  # which the data set has to hold
    elif name is not None:
        raise ValueError("Only a Minari data set has a name. Leave it out, or give --format minari.")
    elif config.pixels and not config.pixels_only:
        raise ValueError(
            "ExORL's files hold one observation, so they cannot hold both pixels and the state. Give --format minari."
        )


def _require_nothing_to_overwrite(folder: Path, format: str) -> None:
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise ValueError(f"{folder} cannot be a folder, because a file is in the way. Give another --out.")
    if (folder / run_folder.HEADER).exists():
        return  # the evaluation checks that it is this one's
    if any(folder.glob(PATTERN)) or (format == MINARI and (folder / for_minari.DATA).exists()):
        raise ValueError(f"{folder} holds a data set that was not collected here. Use another folder.")


def _episode_files(folder: Path, count: int) -> list[Path]:
    by_number = {path.name.split("_")[1]: path for path in folder.glob(PATTERN)}
    if missing := [number for number in range(count) if f"{number:06}" not in by_number]:
        raise FileNotFoundError(
            f"The file of episode {missing[0]} has gone from {folder}. Put it back, or collect into another folder."
        )
    return [by_number[f"{number:06}"] for number in range(count)]


def _finish_for_minari(folder: Path, seeds: range, config: EnvConfig, about: dict[str, Any]) -> None:
    """The episodes' files go only once the data set is whole, so a kill or a full disk loses none."""
    with locks.LockedFile(folder / run_folder.EPISODES, f"Another process is writing to {folder}."):
        if not (folder / for_minari.DATA).exists():
            if not any(folder.glob(PATTERN)):
                raise FileNotFoundError(f"{folder / for_minari.DATA} has gone. Delete {folder} to collect it anew.")
            for_minari.join(folder, _episode_files(folder, len(seeds)), seeds, config, about)
        for path in list(folder.glob(PATTERN)):
            path.unlink()
