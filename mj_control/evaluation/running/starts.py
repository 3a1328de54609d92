"""Stored initial states, from which every policy starts on any machine: their file, and the wrapper that uses them."""

import dataclasses
import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dm_env
import numpy as np

from mj_control.evaluation.configs import Configs
from mj_control.evaluation.running.choosing import Tasks, choose
from mj_control.evaluation.running.options import EpisodeOptions
from mj_control.rl import snapshot
from mj_control.rl.interfaces import Batch, Env, is_batch
from mj_control.rl.snapshot import Snapshot
from mj_control.suite import EnvConfig
from mj_control.suite.config_fields import calls_in
from mj_control.suite.wrappers import base
from mj_control.utils import memory

FORMAT, VERSION = "mj_control starts", 1

_TOO_MANY = f"These starts are over {snapshot.MAX_BYTES >> 30} GiB. Store fewer episodes or tasks in each file."
_BYTES_IN_MEMORY = 5  # for each of the file's


def write_starts(
    path: str | os.PathLike[str],
    tasks: Tasks | None = None,
    episodes: int = 10,
    seed: int = 0,
    *,
    tag: str | None = None,
    benchmark: str | None = None,
    config: Configs | None = None,
    like: str | os.PathLike[str] | None = None,
) -> None:
    """Stores the initial states that `evaluate` would sample with these arguments, for its argument `starts`.

    They are states of the task with unchanged physics. An existing file with other contents is never replaced.
    """
    seeds, by_task = EpisodeOptions.of(episodes, seed, None, 0, False, pixels=False).seeds, {}
    selections = choose(tasks, tag, benchmark, like, config, flags={"distractions": "none"})
    configs, size = {each.task: _unchanged(each) for selection in selections for each in selection.configs}.values(), 0
    for config in configs:  # an estimate, so as to refuse before the work
        env = config.load_bare(0)
        size += len(seeds) * len(_canonical(_start(env, seeds[0]).to_json()))
        if size > snapshot.MAX_BYTES:
            raise ValueError(_TOO_MANY)
        memory.require_room("bytes of starts", size, _BYTES_IN_MEMORY, "Store fewer episodes or tasks in each file")
    for config in configs:
        env = config.load_bare(0)
        by_task[config.task] = [_start(env, each).to_json() for each in seeds]
    text = _canonical({"format": FORMAT, "version": VERSION, "seed": seed, "tasks": by_task})
    if len(text) > snapshot.MAX_BYTES:
        raise ValueError(_TOO_MANY)
    if not Path(path).exists():
        snapshot.write_packed(path, text)
    elif _text_of(path) != text:
        raise ValueError(
            f"{os.fspath(path)} exists, and holds other initial states. Earlier results may depend on it, so name "
            "another file. To evaluate from that one, give it as --starts."
        )


@dataclasses.dataclass(frozen=True)
class Starts:
    """What `write_starts` wrote: for each task, a snapshot of each episode's start."""

    file: str
    by_task: dict[str, list[Snapshot]]
    digest: str  # of the starts alone, so that the file may be moved or copied

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Starts":
        """Nothing in the file is run."""
        file = os.fspath(path)
        if not Path(file).is_file():
            raise FileNotFoundError(f"There is no file of starts {file!r}. Write one with --write-starts.")
        problem = f"{file} is not a file of starts, or is cut short or damaged. Write one with --write-starts."
        try:
            if (contents := json.loads(_text_of(path)))["format"] == FORMAT:
                if contents["version"] > VERSION or _newest_snapshot(contents) > snapshot.VERSION:
                    problem = f"{file} has a later version of the format: upgrade mj_control to read it."
                elif by_task := {task: list(map(Snapshot.from_json, each)) for task, each in contents["tasks"].items()}:
                    return cls(file, by_task, hashlib.sha256(_canonical(contents["tasks"])).hexdigest()[:16])
        except memory.LimitError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise ValueError(problem)

    def require_fit(self, configs: Sequence[EnvConfig], episodes: int) -> None:
        if missing := [config.task for config in configs if config.task not in self.by_task]:
            raise ValueError(
                f"{self.file} has no starts for {', '.join(missing)}, only for {', '.join(self.by_task)}. "
                "Choose among those, or write another file with --write-starts."
            )
        for config in configs:
            if (count := len(self.by_task[config.task])) != episodes:
                raise ValueError(
                    f"{self.file} has {count} start(s) for {config.task}, and {episodes} episode(s) were asked for. "
                    f"Give --episodes {count}, or write another file with --write-starts."
                )
            env = _unchanged(config).load_bare(0)
            for start in self.by_task[config.task]:
                try:
                    env.restore(start)
                except (ValueError, LookupError, TypeError) as error:
                    raise ValueError(f"{self.file} does not fit {config.task} as it is now. {error}") from None
                if env.episode_steps or not env.is_in_episode():
                    raise ValueError(
                        f"{self.file} has a state of {config.task} that is not the first of an episode. Write the "
                        "file again with --write-starts."
                    )


def _unchanged(config: EnvConfig) -> EnvConfig:
    if config.random_physics:
        raise ValueError(
            "Stored initial states fix the physics too, so they cannot be used with random_physics. Leave out one of "
            "the two."
        )
    return config.without("physics", "step_limit")


def _start(env: Env, seed: int) -> Snapshot:
    env.reset(seed=seed)
    return env.snapshot()


def _newest_snapshot(contents: Any) -> int:
    return max(start["version"] for starts in contents["tasks"].values() for start in starts)


def _canonical(contents: Any) -> bytes:
    return json.dumps(contents, separators=(",", ":")).encode()


def _text_of(path: str | os.PathLike[str]) -> bytes:
    """Returns nothing for a file that cannot be unpacked."""
    try:
        return bytes(snapshot.read_packed(path))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return b""


class StoredResets(base.Wrapper):
    """Resets into `starts`, one for each row, so that the wrappers around it see an ordinary first time step.

    A start brings the physics of the unchanged task, so the config's changes are made again.
    """

    not_saved = ("starts", "_changes")

    def __init__(self, env: Env, config: EnvConfig, starts: Sequence[Snapshot] = ()) -> None:
        super().__init__(env)
        self.starts, self._changes = starts, calls_in(config.physics)

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        time_step = self._env.reset(*args, **kwargs)
        if not self.starts:
            return time_step
        if not is_batch(self._env):
            self._env.restore(self.starts[0])
            self._change_physics()
            return time_step._replace(observation=self.observe_again())
        self._restore_rows(self._env)
        time_step = self._env.reset(np.zeros(self._env.num_envs, bool))  # of no row, so it only observes
        self._restore_rows(self._env)  # undoes what observing has drawn or stored, as `observe_again` does
        return time_step

    def _restore_rows(self, envs: Batch) -> None:
        for row, start in enumerate(self.starts):
            envs.restore(start, np.arange(envs.num_envs) == row)
        self._change_physics()

    def _change_physics(self) -> None:
        for keywords in self._changes:
            self._env.change_physics(**keywords)
