"""A wrapper that writes a training run into a run folder."""

import contextlib
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dm_env
import numpy as np

from mj_control import suite
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.run_folder import EVALUATION, TRAINING, Record
from mj_control.evaluation.runs.training_log import TrainingLog
from mj_control.evaluation.setups import OBSERVATIONS
from mj_control.rl.account import Origin
from mj_control.suite.wrappers import base
from mj_control.utils import spelling


class Monitor(base.Wrapper):
    """Logs the episodes of an environment or a batch. Monitors on one folder, in one process, write one run."""

    not_saved = ("_bare", "_log", "_closed", "_tally", "_is_training")  # a restore takes back no step that was taken

    def __init__(
        self,
        env: Any,
        folder: str | os.PathLike[str],
        *,
        agent: str | None = None,
        seed: int | None = None,
        episode_type: str = TRAINING,
        resume: bool | int = False,
        task: str | None = None,
        observation: str | None = None,
        params: Mapping[str, Any] | None = None,
        sub_sample: int | None = None,
    ) -> None:
        """Put it outside all other wrappers, so that it sees the observations and the action repeat.

        Args:
            env: A single environment or a batch.
            folder: The run's. What is not given below is taken from the run that is there, if there is one.
            agent: The name under which reports show the run.
            seed: The run's training seed; by default the one at which `env` was loaded.
            episode_type: "training" or "evaluation".
            resume: To train on in a folder that has a run: True to go on from its last line, or the environment steps
                of the checkpoint that was loaded, to drop the lines after it.
            task: Such as "walker-walk"; needed only if `env` does not come from the suite's loaders.
            observation: "state" or "pixels", if the observations of `env` do not show it.
            params: The agent's settings, as JSON values. Reports keep runs with different ones apart.
            sub_sample: Writes only one in so many training episodes.
        """
        if not hasattr(env, "observation_spec"):
            raise TypeError(f"A Monitor takes what suite.load or suite.load_batch gives, not a {type(env).__name__}.")
        super().__init__(env)
        self.episode_type = episode_type
        self._bare = base.unwrapped(env)
        given = {"agent": agent, "seed": seed, "task": task, "observation": observation, "sub_sample": sub_sample}
        given = {name: value for name, value in given.items() if value is not None}
        self._log = self._open(Path(folder), given | ({} if params is None else {"params": dict(params)}), resume)
        self._closed = False
        self._tally = (_BatchTally if hasattr(env, "num_envs") else _Tally)(self._bare, self._log)

    @property
    def episode_type(self) -> str:
        """Either "training" or "evaluation". A change holds for the episodes that have not had a step yet."""
        return TRAINING if self._is_training else EVALUATION

    @episode_type.setter
    def episode_type(self, name: str) -> None:
        if name not in (TRAINING, EVALUATION):
            raise ValueError(spelling.unknown("type of episode", name, (TRAINING, EVALUATION)))
        self._is_training = name == TRAINING

    @property
    def env_steps(self) -> int:
        """The run's steps of training so far: over all rows, and counting each repeat of an action."""
        return self._log.env_steps

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        if self._closed:
            raise RuntimeError("This Monitor has been closed. Make a new one, with resume=True.")
        count = functools.partial(self._tally.count, self._bare.episode_steps, self._is_training)
        return self._step_then(count, action, rows)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._tally.abandon()
            self._log.close()
        super().close()

    def _open(self, folder: Path, given: Record, resume: bool | int) -> TrainingLog:
        stored = run_folder.read_header(folder) if (folder / run_folder.HEADER).exists() else None
        seen = describe(self._env)
        adopted = {name: value for name, value in stored["settings"].items() if name != "task"} if stored else {}
        settings = _checked(seen | adopted | given)
        if not stored or settings["task"] != stored["settings"].get("task"):  # a run keeps the spelling it began with
            with contextlib.suppress(suite.UnknownTaskError):  # an environment from elsewhere may have any name
                settings["task"] = suite.canonical_task(settings["task"])
        if stored:
            run_folder.require_same(folder, stored, {"kind": TRAINING, "settings": settings, "fingerprints": {}})
        checkpoint = None if isinstance(resume, bool) else spelling.require_count("resume", resume, 0)
        log = TrainingLog.join(folder) or TrainingLog(folder, settings, run_folder.Fingerprint.of(self._bare))
        if self._is_training and checkpoint is not None:
            log.rewind(lambda episode, _: episode.get("env_steps", 0) <= checkpoint)
            log.go_on_from(checkpoint)
        elif self._is_training and log.env_steps and not resume and not settings.get("sweep"):
            log.close()
            raise FileExistsError(f"{folder} holds a run already. To go on with it give resume, or use another folder.")
        return log


def describe(env: Any) -> Record:
    """Returns the settings of a run that its environment shows, and the defaults of the others."""
    bare, specs = base.unwrapped(env), env.observation_spec()
    account = getattr(base.unwrapped(getattr(bare, "prototype", bare)), "account", None)
    task, seed, _ = account.as_built.origin if account else Origin()
    images = [
        s.dtype == np.uint8 and len(s.shape) > 2 for s in (specs.values() if hasattr(specs, "values") else [specs])
    ]
    return {
        "agent": "agent",
        "task": task,
        "seed": getattr(bare, "seed", seed) or 0,
        "observation": "pixels" if any(images) else "state",
        "action_repeat": round(env.control_timestep() / bare.control_timestep()),
        "params": {},
        "sub_sample": 1,
    }


def _checked(settings: Record) -> Record:
    if not isinstance(settings["task"], str):
        raise ValueError("This environment was not loaded from the suite, so name its task: task='walker-walk'.")
    if settings["observation"] not in OBSERVATIONS:
        raise ValueError(spelling.unknown("kind of observation", settings["observation"], OBSERVATIONS))
    counts = {
        name: spelling.require_count(name, settings[name], least) for name, least in (("seed", 0), ("sub_sample", 1))
    }
    return run_folder.as_stored(settings | counts | {"agent": str(settings["agent"])}, "A run's params")


class _Tally:
    """Follows the episodes of one environment by its own count of steps, which no wrapper changes.

    An episode that is cut short by a reset, or joined midway by a restore, has no return to speak of. Only its steps
    are noted.
    """

    def __init__(self, env: Any, log: TrainingLog) -> None:
        self._env, self._log = env, log
        self._return, self._steps, self._is_training = 0.0, 0, True

    def count(self, before: int, is_training: bool, time_step: dm_env.TimeStep) -> dm_env.TimeStep:
        if time_step.first():
            return time_step
        if before != self._steps or not before:
            self.abandon()
            self._is_training = is_training
        taken = self._env.episode_steps - before
        self._return, self._steps = self._return + time_step.reward, self._steps + taken
        self._log.env_steps += taken * self._is_training
        if time_step.last() and self._steps == before + taken:
            self._log.add(self._is_training, float(self._return), self._steps)
            self._steps = 0
        return time_step

    def abandon(self) -> None:
        self._log.skip(self._steps * self._is_training)
        self._return, self._steps = 0.0, 0


class _BatchTally:
    """The same for every row of a batch."""

    def __init__(self, envs: Any, log: TrainingLog) -> None:
        self._envs, self._log = envs, log
        self._returns, self._steps = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
        self._is_training = np.ones(envs.num_envs, bool)

    def count(self, before: Any, is_training: bool, time_step: dm_env.TimeStep) -> dm_env.TimeStep:
        anew = (before != self._steps) | (before == 0)
        if anew.any():
            self.abandon(anew)
            self._is_training[anew] = is_training
        taken = np.maximum(self._envs.episode_steps - before, 0)  # none in rows that waited, or started anew
        self._returns += np.where(taken, time_step.reward, 0)
        self._steps += taken
        self._log.env_steps += int(taken[self._is_training].sum())
        for row in (time_step.last() & (self._steps == before + taken) & (self._steps > 0)).nonzero()[0]:
            self._log.add(bool(self._is_training[row]), float(self._returns[row]), int(self._steps[row]))
            self._steps[row] = 0
        return time_step

    def abandon(self, rows: Any = True) -> None:
        self._log.skip(int(self._steps[self._is_training & rows].sum()))
        self._returns[rows], self._steps[rows] = 0, 0
