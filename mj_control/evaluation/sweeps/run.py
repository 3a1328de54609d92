"""What a sweep hands to the agent's function."""

import copy
import dataclasses
import json
import pickle
import time
from pathlib import Path
from typing import Any

from mj_control.evaluation.runs.monitor import Monitor
from mj_control.evaluation.runs.run_folder import DONE, EVALUATION, TRAINING, Fingerprint, Record, write_json
from mj_control.evaluation.runs.training_log import TrainingLog
from mj_control.evaluation.setups import Setup
from mj_control.evaluation.sweeps.resuming import CheckpointWatcher
from mj_control.utils import spelling

CHECKPOINT, CHECKPOINT_VERSION = "run.checkpoint", 1
_SEEDS = ".seeds.json"

# Each of a sweep's 100,000 possible seeds gets this many of the 2**32 environment seeds, the first for training.
_SEEDS_OF_A_RUN, _TRAINING_SEEDS = 40_000, 32_768


class Run:
    """One task, one setting of the parameters and one seed.

    Attributes:
        task: Such as "walker-walk".
        seed: For the agent's own generators. Environments come seeded already.
        params: The meta-parameters.
        number_of_steps: The budget, in environment steps.
        folder: The run's own, for checkpoints and anything else.
    """

    def __init__(self, folder: Path, settings: Record) -> None:
        self.task: str = settings["task"]
        self.seed: int = settings["seed"]
        self.params: dict[str, Any] = copy.deepcopy(settings["params"])
        self.number_of_steps: int = settings["budget"]
        self.folder = folder
        self._setup = Setup(self.task, settings["observation"] == "pixels", settings["action_repeat"])
        self._seeds_taken = {TRAINING: 0, EVALUATION: 0}
        self._log = TrainingLog(folder, settings, Fingerprint.of(self._setup.load_bare(0)))
        self._watcher = CheckpointWatcher(folder, self._log)
        self._log.before_writing = self._watcher.look
        if self._watcher.may_resume and (folder / _SEEDS).exists():  # or training would meet its first starts again
            self._seeds_taken[TRAINING] = json.loads((folder / _SEEDS).read_bytes())["taken"]

    @property
    def env_steps(self) -> int:
        """The steps of training so far, those before the last checkpoint included."""
        return self._log.env_steps

    def make_env(self, *, evaluation: bool = False, **options: Any) -> Monitor:
        """Returns a seeded environment whose episodes are logged. Those for evaluation use up no budget.

        Options are `size`, `frame_stack`, `camera` and `step_limit`, and the keywords of `suite.load`.
        """
        return self._make(None, EVALUATION if evaluation else TRAINING, options)

    def make_batch(self, num_envs: int, *, evaluation: bool = False, **options: Any) -> Monitor:
        """Does the same for a batch."""
        return self._make(num_envs, EVALUATION if evaluation else TRAINING, options)

    def save_checkpoint(self, state: Any) -> None:
        """Pickles anything, with how far the log has come. An interruption leaves the one before intact."""
        draft = self.folder / f".{CHECKPOINT}"
        with draft.open("wb") as file:
            pickle.dump((CHECKPOINT_VERSION, self._log.size, self._log.env_steps), file)
            pickle.dump(state, file)
        draft.replace(self.folder / CHECKPOINT)

    def load_checkpoint(self, default: Any = None) -> Any:
        """Returns what was last saved, or `default`, and takes the log and `env_steps` back to that moment."""
        size, env_steps, state = 0, 0, default
        if (self.folder / CHECKPOINT).exists():
            with (self.folder / CHECKPOINT).open("rb") as file:
                version, size, env_steps = pickle.load(file)
                if version > CHECKPOINT_VERSION:
                    raise ValueError(f"{file.name} has format version {version}: upgrade mj_control to read it.")
                state = pickle.load(file)
            self._watcher.stop_listening()
        self._log.rewind(lambda _, end: end <= size)
        self._log.go_on_from(env_steps)
        return state

    def mark_done(self) -> None:
        """The sweep calls this once the agent's function has returned."""
        self._log.drop_later_lines()
        write_json(self.folder / DONE, {"version": 1, "env_steps": self.env_steps, "time": time.time()})

    def _make(self, num_envs: int | None, episode_type: str, options: dict[str, Any]) -> Monitor:
        view = {name: options.pop(name) for name in ("size", "frame_stack", "camera", "step_limit") if name in options}
        seed = self._take_seeds(1 if num_envs is None else num_envs, episode_type)
        env = dataclasses.replace(self._setup, **view).load(seed, num_envs, **options)
        return Monitor(env, self.folder, episode_type=episode_type)

    def _take_seeds(self, count: int, episode_type: str) -> int:
        """Returns the first of so many consecutive seeds. Once the run's share is used up, it starts over."""
        own = range(self.seed * _SEEDS_OF_A_RUN, (self.seed + 1) * _SEEDS_OF_A_RUN)
        share = own[:_TRAINING_SEEDS] if episode_type == TRAINING else own[_TRAINING_SEEDS:]
        spelling.require_count(f"num_envs, for {episode_type} in a sweep,", count, 1, len(share))
        taken = self._seeds_taken[episode_type]
        first = taken if taken + count <= len(share) else 0
        self._seeds_taken[episode_type] = first + count
        write_json(self.folder / _SEEDS, {"version": 1, "taken": self._seeds_taken[TRAINING]})
        return share[first]
