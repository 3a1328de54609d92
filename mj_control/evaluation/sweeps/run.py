"""What a sweep hands to the agent's function: environments with seeds of their own, a log, and checkpoints."""

import copy
import functools
import math
import pickle
import time
from pathlib import Path
from typing import Any

import dm_env
import numpy as np

from mj_control.evaluation import configs
from mj_control.evaluation.runs.monitor import Monitor
from mj_control.evaluation.runs.run_folder import DONE, EVALUATION, TRAINING, Record, write_json
from mj_control.evaluation.runs.training_log import TrainingLog
from mj_control.evaluation.runs.witness import fingerprint_before_changes
from mj_control.evaluation.sweeps import resuming
from mj_control.evaluation.sweeps.planning import Plan
from mj_control.rl.interfaces import Env, is_batch
from mj_control.suite import EnvConfig
from mj_control.suite.config_fields import CHECKS
from mj_control.suite.wrappers import base
from mj_control.suite.wrappers.distractions import UNDISTRACTED
from mj_control.utils import files, validation

CHECKPOINT, CHECKPOINT_VERSION = "run.checkpoint", 1
_KEYS_IN_THE_FILE = {  # for the options that an agent may not give
    "seed": "number_of_runs",
    "task": "tasks",
    "pixels": "observation",
    "action_repeat": "action_repeat",
    "videos": "videos",
    "colors": "colors",
}


_FIRST = 100_000_000  # those below are left to `mj-control eval`
_OF_A_RUN, _OF_TRAINING = 40_000, 32_768  # so 100,000 runs fit into 2**32


class Run:
    """One task, one setting of the parameters and one seed.

    Attributes:
        task: Such as "walker-walk".
        seed: For the agent's own generators. Environments come seeded already.
        params: The meta-parameters.
        number_of_steps: The budget, in environment steps.
        folder: The run's own, for checkpoints and anything else.
        config: The `suite.EnvConfig` of training.
        evaluation_configs: Those to evaluate under. There is always one at least.
        distractions: Those of training, as a `wrappers.Distractions`.
        evaluation_distractions: Those of the `evaluation_configs`, each once.
    """

    def __init__(self, folder: Path, settings: Record, plan: Record | None = None) -> None:
        self.task: str = settings["task"]
        self.seed: int = settings["seed"]
        self.params: dict[str, Any] = copy.deepcopy(settings["params"])
        self.number_of_steps: int = settings["budget"]
        self.folder = folder
        self._plan = Plan.of_stored(plan, settings)
        self.config, self.evaluation_configs = self._plan.training, self._plan.evaluation
        self.distractions, *others = (
            each.distractions or UNDISTRACTED for each in (self.config, *self.evaluation_configs)
        )
        self.evaluation_distractions = tuple(dict.fromkeys(others))
        self._seeds_taken = {TRAINING: 0, EVALUATION: 0}
        self._log = TrainingLog(folder, settings, fingerprint_before_changes(self.config))
        self._resumption = resuming.Resumption(folder, self._log)
        self._earlier_seeds = resuming.seeds_taken(folder)
        self._has_saved = False

    @property
    def env_steps(self) -> int:
        """The steps of training so far, those before the last checkpoint included."""
        return self._log.env_steps

    def make_env(self, *, evaluation: bool = False, **options: Any) -> Monitor:
        """Returns a seeded environment whose episodes are logged. Those for evaluation use up no budget.

        Options are `size`, `camera` and the fields of `EnvConfig`. For evaluation, `config` or `distractions` chooses
        another condition than the first of `evaluation_configs`.
        """
        return self._make(None, EVALUATION if evaluation else TRAINING, options)

    def make_batch(self, num_envs: int, *, evaluation: bool = False, **options: Any) -> Monitor:
        """Like `make_env`, but returns a batch."""
        return self._make(num_envs, EVALUATION if evaluation else TRAINING, options)

    def make_gym(self, *, evaluation: bool = False, **options: Any) -> Any:
        """Returns a seeded `gymnasium.Env` whose episodes are logged.

        Options are those of `make_env`, and the keywords of `gym.make`.
        """
        return self._make_gym(None, EVALUATION if evaluation else TRAINING, options)

    def make_gym_vec(self, num_envs: int, *, evaluation: bool = False, **options: Any) -> Any:
        """Like `make_gym`, but returns a `gymnasium.vector.VectorEnv`. It takes the keywords of `gym.make_vec`."""
        return self._make_gym(num_envs, EVALUATION if evaluation else TRAINING, options)

    def save_checkpoint(self, state: Any) -> None:
        """Pickles `state`, and notes how far the log has come. An interruption leaves the last checkpoint intact."""
        if not self._log.has_trained:
            self._resumption.settle()
        self._log.flush()
        with files.replacing(self.folder / CHECKPOINT) as draft, draft.open("wb") as file:
            pickle.dump((CHECKPOINT_VERSION, self._log.size, self._log.env_steps), file)
            pickle.dump(state, file)
        self._has_saved = True

    def load_checkpoint(self, default: Any = None) -> Any:
        """Returns what was last saved, or `default`.

        Before the first step of training, this also takes the log and `env_steps` back to the checkpoint. After that,
        as when you go back to your best weights, it leaves them alone.
        """
        if not (self.folder / CHECKPOINT).exists():
            if self._log.resumed_at is None:
                self._resumption.declare_start()
            return default
        with (self.folder / CHECKPOINT).open("rb") as file:
            version, size, env_steps = pickle.load(file)
            if version > CHECKPOINT_VERSION:
                raise ValueError(f"{file.name} has format version {version}: upgrade mj_control to read it.")
            state = pickle.load(file)
        if not self._has_saved:  # this attempt's own checkpoint says nothing of where the attempt began
            self._resumption.declare(env_steps, size)
        return state

    def resume(self, env_steps: int) -> None:
        """Declares that the agent has loaded a checkpoint of its own, saved when `run.env_steps` was this.

        Call it before the first step of training; with 0, the log starts over. Later, it takes back no step.
        """
        if env_steps := validation.check_int("env_steps", env_steps, 0):
            self._resumption.declare(int(env_steps), math.inf)
        else:
            self._resumption.declare_start()

    def mark_done(self) -> None:
        """The sweep calls this once the agent's function has returned."""
        self._log.flush()
        self._log.drop_later_lines()
        self._resumption.settle()
        write_json(self.folder / DONE, {"version": 1, "env_steps": self.env_steps, "time": time.time()})

    def _make(self, num_envs: int | None, episode_type: str, options: dict[str, Any]) -> Monitor:
        seed = self._take_seeds(num_envs, episode_type)
        config = self._take_config(options, episode_type)
        load = config.load if num_envs is None else functools.partial(config.load_batch, num_envs)
        validation.check_keywords("option", options, load)
        env = load(seed, **options)
        return Monitor(self._with_own_seeds(env, episode_type), self.folder, episode_type=episode_type)

    def _make_gym(self, num_envs: int | None, episode_type: str, options: dict[str, Any]) -> Any:
        from mj_control import gym  # only those who use Gymnasium wait for its import

        seed = self._take_seeds(num_envs, episode_type)
        config = self._take_config(options, episode_type)
        env = gym.make(config, seed, **options) if num_envs is None else gym.make_vec(config, num_envs, seed, **options)
        env.unwrapped.presented = self._with_own_seeds(env.unwrapped.presented, episode_type)
        return Monitor(env, self.folder, episode_type=episode_type, observation=self._log.settings["observation"])

    def _with_own_seeds(self, env: Env, episode_type: str) -> "OwnSeeds":
        return OwnSeeds(env, share_of(self.seed, episode_type == TRAINING))

    def _take_config(self, options: dict[str, Any], episode_type: str) -> EnvConfig:
        """Returns the run's config with those options that describe one, and removes them from `options`."""
        if name := next((name for name in options if name in _KEYS_IN_THE_FILE), None):
            raise ValueError(f"The sweep sets {name}, by {_KEYS_IN_THE_FILE[name]!r} in its file. Leave it out here.")
        config = self.config if episode_type == TRAINING else self.evaluation_configs[0]
        if (asked := options.pop("config", None)) is not None:
            config = asked if asked in (self.config, *self.evaluation_configs) else self._plan.under(asked)
        if "distractions" in options:
            options["distractions"] = self._plan.distractions(options["distractions"])
        steps = options.pop("step_limit", None)
        fields = configs.of_flags(options.pop("size", None), options.pop("camera", None))
        fields |= {name: options.pop(name) for name in CHECKS if name in options}
        return configs.shortened(config.replace(**fields), steps)

    def _take_seeds(self, num_envs: int | None, episode_type: str) -> int:
        """Returns the first of a consecutive seed for each row. Once the run's share is used up, it starts over."""
        count = 1 if num_envs is None else num_envs
        share = share_of(self.seed, episode_type == TRAINING)
        validation.check_int(f"num_envs, for {episode_type} in a sweep,", count, 1, len(share))
        if self._resumption.goes_on:  # or training would meet its first starts again
            self._seeds_taken[TRAINING], self._earlier_seeds = max(self._seeds_taken[TRAINING], self._earlier_seeds), 0
        taken = self._seeds_taken[episode_type]
        first = taken if taken + count <= len(share) else 0
        after = self._seeds_taken | {episode_type: first + count}
        write_json(self.folder / resuming.SEEDS, {"version": 1, "taken": after[TRAINING]})
        self._seeds_taken = after
        return share[first]


def share_of(run_seed: int, is_training: bool) -> range:
    own = range(_FIRST + run_seed * _OF_A_RUN, _FIRST + (run_seed + 1) * _OF_A_RUN)
    return own[:_OF_TRAINING] if is_training else own[_OF_TRAINING:]


class OwnSeeds(base.Wrapper):
    """Maps the seed of `reset(seed=...)`, which training libraries call, into a run's share."""

    not_saved = ("_share",)

    def __init__(self, env: Env, share: range) -> None:
        super().__init__(env)
        self._share = share

    def reset(self, *args: Any, seed: Any = None, **kwargs: Any) -> dm_env.TimeStep:
        if seed is None:
            return self._env.reset(*args, **kwargs)
        if is_batch(self._env) and not np.ndim(seed):
            first = validation.check_int("A seed", seed, 0)
            seed = range(first, first + self._env.num_envs)
        mapped = list(map(self._mapped, seed)) if np.ndim(seed) else self._mapped(seed)
        return self._env.reset(*args, seed=mapped, **kwargs)

    def _mapped(self, seed: int | None) -> int | None:
        if seed is None:
            return None
        return self._share[validation.check_int("A seed", seed, 0) % len(self._share)]
