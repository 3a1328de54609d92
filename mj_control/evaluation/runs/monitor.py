"""A wrapper that writes a training run into a run folder."""

import contextlib
import functools
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import dm_env
import numpy as np

from mj_control import suite
from mj_control.batch import MixedEnvironment
from mj_control.evaluation.configs import OBSERVATIONS
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.run_folder import EVALUATION, TRAINING, Record
from mj_control.evaluation.runs.tallies import BatchTally, Tally
from mj_control.evaluation.runs.training_log import TrainingLog
from mj_control.evaluation.runs.witness import Witness, described, fingerprint_before_changes, renderer_of, shapes_of
from mj_control.rendering.renderer import RENDERERS
from mj_control.rl import wrapping
from mj_control.rl.interfaces import Env, is_batch
from mj_control.suite.wrappers import base
from mj_control.utils import validation


class Monitor(base.Wrapper):
    """Logs the episodes of an environment or a batch. Monitors on one folder, in one process, write one run.

    Given a Gymnasium environment, single or vector, it returns a Gymnasium wrapper of that kind. A `gym.sb3.VecEnv`
    comes back itself, with that wrapper as its `vector_env`. For a mixed batch it writes a run for each task, in a
    subfolder of that name.
    """

    # A restore takes back no step that was taken.
    not_saved = (
        *("_bare", "_simulator", "_logs", "_closed", "_tally", "_witness", "_shapes", "_is_training"),
        "flushes_before_steps",
    )
    flushes_before_steps = True  # unless it is one row of a vector, which must not stop between its rows

    def __new__(cls, env: Any = None, *args: Any, **options: Any) -> Any:
        sb3 = sys.modules.get("mj_control.gym.sb3")
        if sb3 and isinstance(adapter := getattr(env, "unwrapped", None), sb3.VecEnv):
            adapter.vector_env = cls(adapter.vector_env, *args, **options)
            return env
        gymnasium = sys.modules.get("gymnasium")  # only those who use it wait for its import
        if not (gymnasium and isinstance(env, gymnasium.Env | gymnasium.vector.VectorEnv)):
            return super().__new__(cls)
        from mj_control.evaluation.runs import gym_monitors

        return gym_monitors.monitored(env, lambda inner, changes: cls(inner, *args, **options | changes), options)

    def __init__(
        self,
        env: Env,
        folder: str | os.PathLike[str],
        *,
        agent: str | None = None,
        seed: int | None = None,
        episode_type: str = TRAINING,
        resume: bool | int | Mapping[str, int] = False,
        task: str | None = None,
        observation: str | None = None,
        params: Mapping[str, Any] | None = None,
        sub_sample: int | None = None,
        renderer: str | None = None,
    ) -> None:
        """Put it outside all other wrappers, so that it sees the observations, the action repeat and distractions.

        Args:
            env: A single environment or a batch, from `suite` or from `gym`.
            folder: The run's folder. If it has a run already, that supplies the settings that you leave out.
            agent: The name under which reports show the run.
            seed: The run's training seed; by default the one at which `env` was loaded.
            episode_type: "training" or "evaluation".
            resume: Needed to continue a run. Give the `env_steps` of the checkpoint that you loaded, which drops the
                later episodes from the log, or True to keep them all. For a mixed batch, give its `env_steps_by_task`.
            task: Such as "walker-walk"; needed only if `env` does not come from the suite's loaders.
            observation: "state" or "pixels", if the observations of `env` do not show it.
            params: The agent's settings, as JSON values. Reports keep runs with different ones apart.
            sub_sample: Writes only one in so many training episodes.
            renderer: "raycast" or "opengl"; needed only if a pixel wrapper of your own names one.
        """
        if not hasattr(env, "observation_spec"):
            loaders = "suite.load, suite.load_batch, gym.make or gym.make_vec"
            raise TypeError(f"A Monitor takes what {loaders} gives, not a {type(env).__name__}.")
        if renderer not in (None, *RENDERERS):
            raise ValueError(validation.unknown("renderer", renderer, RENDERERS))
        super().__init__(env)
        self._shapes = shapes_of(env)
        self.episode_type = episode_type
        self._bare, self._simulator = base.unwrapped(env), wrapping.simulator(env)
        named = {"agent": agent, "seed": seed, "task": task, "observation": observation, "sub_sample": sub_sample}
        given: Record = {name: value for name, value in named.items() if value is not None}
        given |= {} if params is None else {"params": dict(params)}
        self._logs: dict[str, TrainingLog] = {}
        self._closed = False
        if isinstance(self._bare, MixedEnvironment):
            self._open_each_task(Path(folder), given, resume, renderer)
            self._witness = Witness(env)
        else:
            log = self._open(Path(folder), self._bare, given, resume, renderer)
            self._logs[log.settings["task"]] = log
            self._witness = Witness(env, log.settings["task"])
        logs = [self._logs[task] for task in getattr(self._bare, "tasks", self._logs)]
        self._tally: Tally | BatchTally = (
            BatchTally(self._simulator, logs, self._witness)
            if is_batch(env)
            else Tally(self._bare, logs[0], self._witness)
        )

    @property
    def episode_type(self) -> str:
        """Either "training" or "evaluation". A change holds for the episodes that have not had a step yet."""
        return TRAINING if self._is_training else EVALUATION

    @episode_type.setter
    def episode_type(self, name: str) -> None:
        if name not in (TRAINING, EVALUATION):
            raise ValueError(validation.unknown("type of episode", name, (TRAINING, EVALUATION)))
        for log in vars(self).get("_logs", {}).values() if name == TRAINING else ():  # the constructor has none yet
            log.agree_on_distractions(described(self._env), in_training=True)
            log.note_shapes(self._shapes)
        self._is_training = name == TRAINING

    @property
    def env_steps(self) -> int:
        """The environment steps of training so far, in all environments. Each repeat of an action counts."""
        return sum(self.env_steps_by_task.values())

    @property
    def env_steps_by_task(self) -> dict[str, int]:
        return {task: log.env_steps for task, log in self._logs.items()}

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        if self._closed:
            raise RuntimeError("This Monitor has been closed. Make a new one, with resume=True.")
        if self.flushes_before_steps:
            self.flush()
        self._witness.before_first_step()
        count = functools.partial(self._tally.count, self._simulator.episode_steps, self._is_training)
        return self._step_then(count, action, rows)

    def note_shapes(self, shapes: Record) -> None:
        """Adds what wrappers further out have made of observations and actions, for `eval --like` to check."""
        self._shapes |= shapes
        for log in self._logs.values() if self._is_training else ():
            log.note_shapes(self._shapes)

    def end_episodes(self, ended: Any) -> None:
        """Logs as finished the episodes that something outside has just ended, such as Gymnasium's `TimeLimit`."""
        self._tally.end(ended)

    def close(self) -> None:
        if not self._closed:
            self.flush()  # if that fails, `close` can be called again
            self._closed = True
            self._tally.abandon()
            for log in self._logs.values():
                log.close()
        super().close()

    def flush(self) -> None:
        """Writes the lines that a full disk has kept waiting, or raises. Each step begins with this."""
        for log in self._logs.values():
            log.flush()

    def __getstate__(self) -> NoReturn:
        raise TypeError(
            "A Monitor cannot be pickled or copied, since only one writer may have its run folder. Store "
            "monitor.snapshot() and monitor.env_steps instead. To go on, make a new Monitor with resume=env_steps, and "
            "restore the snapshot into it."
        )

    def _open_each_task(self, folder: Path, given: Record, resume: Any, renderer: str | None) -> None:
        tasks = self._bare.tasks
        if "task" in given:
            raise ValueError("A mixed batch names its own tasks. Leave out task.")
        if isinstance(resume, bool) or resume == 0:
            resume = dict.fromkeys(tasks, resume)
        if not isinstance(resume, Mapping) or resume.keys() != set(tasks):
            raise ValueError(
                "To resume a mixed batch from a checkpoint, give the steps of each of its tasks: store "
                "monitor.env_steps_by_task in the checkpoint, and pass that."
            )
        with contextlib.ExitStack() as on_failure:
            for task in dict.fromkeys(tasks):
                part = self._bare.first_part_of(tasks.index(task))
                self._logs[task] = self._open(folder / task, part, given | {"task": task}, resume[task], renderer)
                on_failure.callback(self._logs[task].close)
            on_failure.pop_all()

    def _open(self, folder: Path, bare: Env, given: Record, resume: Any, renderer: str | None) -> TrainingLog:
        stored = run_folder.read_header(folder) if (folder / run_folder.HEADER).exists() else None
        seen = describe(self._env)
        adopted = {name: value for name, value in stored["settings"].items() if name != "task"} if stored else {}
        settings = _checked(seen | adopted | given)
        if not stored or settings["task"] != stored["settings"].get("task"):  # a run keeps the spelling it began with
            with contextlib.suppress(suite.UnknownTaskError):  # an environment from elsewhere may have any name
                settings["task"] = suite.canonical_task(settings["task"])
        if stored:
            run_folder.require_same(folder, stored, {"kind": TRAINING, "settings": settings, "fingerprints": {}})
        checkpoint = None if isinstance(resume, bool) else validation.check_int("resume", resume, 0)
        log = TrainingLog.join(folder) or TrainingLog(folder, settings, _fingerprint(bare, stored))
        try:
            if settings["observation"] == "pixels":
                log.agree_on_renderer(renderer or renderer_of(self._env))
            log.agree_on_distractions(described(self._env), self._is_training)
            if self._is_training and checkpoint is not None:
                if not (settings.get("sweep") and log.has_trained):
                    log.resume(checkpoint)
            elif self._is_training and log.env_steps and not resume and not settings.get("sweep"):
                advice = "To go on with it give resume, or use another folder."
                raise FileExistsError(f"{folder} holds a run already. {advice}")
            if self._is_training:
                log.note_shapes(self._shapes)
        except BaseException:
            log.close()
            raise
        return log


def describe(env: Env) -> Record:
    """Returns the settings of a run that its environment shows, and the defaults of the others."""
    bare, specs = base.unwrapped(env), env.observation_spec()
    config = wrapping.config_of(getattr(bare, "prototype", bare))
    images = [
        s.dtype == np.uint8 and len(s.shape) > 2 for s in (specs.values() if hasattr(specs, "values") else [specs])
    ]
    return {
        "agent": "agent",
        "task": config and config.task,
        "seed": base.seed_of(bare) or 0,
        "observation": "pixels" if any(images) else "state",
        "action_repeat": wrapping.action_repeat_of(env),
        "params": {},
        "sub_sample": 1,
    }


def _fingerprint(bare: Env, stored: Record | None) -> run_folder.Fingerprint:
    """Earlier releases stored that of the task with its physics changed, and such a run goes on with it."""
    present, config = run_folder.Fingerprint.of(bare), wrapping.config_of(bare)
    if config is None or (stored and {present, present.version_1} & {*stored["fingerprints"].values()}):
        return present
    return fingerprint_before_changes(config)


def _checked(settings: Record) -> Record:
    if not isinstance(settings["task"], str):
        raise ValueError("This environment was not loaded from the suite, so name its task: task='walker-walk'.")
    if settings["observation"] not in OBSERVATIONS:
        raise ValueError(validation.unknown("kind of observation", settings["observation"], OBSERVATIONS))
    counts = {
        name: validation.check_int(name, settings[name], least) for name, least in (("seed", 0), ("sub_sample", 1))
    }
    return run_folder.as_stored(settings | counts | {"agent": str(settings["agent"])}, "A run's params")
