"""The record of one training run, which its training and evaluation environments share."""

import atexit
import contextlib
import math
import os
import time
import weakref
from collections.abc import Callable
from pathlib import Path

from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.conditions import Description
from mj_control.evaluation.runs.run_folder import EVALUATION, TRAINING, Record
from mj_control.utils import warning


class TrainingLog:
    """Counts the steps of training, and writes a line for each episode.

    Counting never fails. What cannot be written waits in memory, and `flush` tries again.

    Attributes:
        env_steps: All steps of training so far, in finished episodes or not.
        size: That of the lines that count, in bytes.
        has_trained: Whether a step of training has been taken since the log was opened.
        resumed_at: The steps of the checkpoint that `resume` was last given, if it was called.
        before_training: Called once a step of training has been counted, before any more is written.
        before_writing: Called before lines are written.
    """

    def __init__(self, folder: Path, settings: Record, fingerprint: str) -> None:
        self.settings = settings
        self.has_trained = False
        self.resumed_at: int | None = None
        self.before_training: Callable[[], None] = lambda: None
        self.before_writing: Callable[[], None] = lambda: None
        self._writer = run_folder.RunWriter(folder, TRAINING, settings, {settings["task"]: fingerprint})
        self._users, self._process = 1, os.getpid()
        self._unwritten: list[Record] = []
        self._owes_beginning = self._is_stuck = False
        self._has_trainer = bool(settings.get("sweep"))  # which has settled the distractions of training
        self.rewind()
        _OPEN[os.getpid(), folder.resolve()] = self

    @staticmethod
    def join(folder: Path) -> "TrainingLog | None":
        """Returns the log that this process has open in a folder, if any. Each user has to `close` it."""
        log = _OPEN.get((os.getpid(), folder.resolve()))
        return log and log.share()

    def share(self) -> "TrainingLog | None":
        """Returns this log for one more user, or None if it has been closed."""
        if not self._users:
            return None
        self._users += 1
        return self

    def rewind(self, keep: Callable[[Record, int], bool] = lambda episode, end: True) -> None:
        """Goes back to before the first episode that `keep` refuses, given it and the size of the log up to its end.

        The later lines stay until one is written or the log is closed, so another call can still take them back.
        """
        self.env_steps = self.size = self._training_episodes = self._logged_steps = 0
        for episode, end in run_folder.read_episodes_with_ends(self._writer.folder):
            if not keep(episode, end):
                break
            self.env_steps, self.size = episode.get("env_steps", 0), end
            if episode.get("type") == TRAINING:
                self._logged_steps += episode["length"] + episode.get("unlogged_steps", 0)
        self._is_rewound = True
        self.go_on_from(self.env_steps)

    def resume(self, env_steps: int, size: float = math.inf) -> None:
        """Goes back to a checkpoint that was saved after so many steps, when the log had at most this size."""
        self.flush()
        self.rewind(lambda episode, end: end <= size and episode.get("env_steps", 0) <= env_steps)
        self.go_on_from(env_steps)
        self.resumed_at = env_steps

    def note_shapes(self, shapes: Record) -> None:
        run_folder.update_header(self._writer.folder, shapes=shapes)

    def agree_on_renderer(self, renderer: str | None) -> None:
        self._writer.agree_on_renderer(renderer)

    def agree_on_distractions(self, distractions: Description, in_training: bool) -> None:
        may_change = not (self._has_trainer or self.env_steps)
        self._writer.agree_on_distractions(distractions, in_training=in_training, may_change=may_change)
        self._has_trainer |= in_training

    def drop_later_lines(self) -> None:
        if self._is_rewound:
            self._writer.truncate(self.size)
            self._is_rewound = False

    def go_on_from(self, env_steps: int) -> None:
        """Takes up the count of a checkpoint, which includes the steps of episodes that never ended."""
        self._unlogged_steps, self.env_steps = max(0, env_steps - self._logged_steps), env_steps

    def count(self, steps: int) -> None:
        """Counts steps of training as they are taken."""
        self.env_steps += steps
        if steps and not self.has_trained:
            self.has_trained = self._owes_beginning = True
            self._try_to_flush()

    def add(self, is_training: bool, episode_return: float, length: int, played: Record) -> None:
        """`played` is what a `Witness` says of the episode."""
        if is_training:
            self._training_episodes += 1
            if (self._training_episodes - 1) % self.settings["sub_sample"]:
                return self.skip(length)
        line = {"task": self.settings["task"], "seed": self.settings["seed"], "return": episode_return}
        line |= {"length": length, "type": TRAINING if is_training else EVALUATION, "env_steps": self.env_steps}
        if is_training and self._unlogged_steps:
            line["unlogged_steps"], self._unlogged_steps = self._unlogged_steps, 0
        self._unwritten.append(line | {"time": time.time()} | played)
        self._try_to_flush()

    def flush(self) -> None:
        """Writes all that waits, or raises an OSError and goes on keeping it."""
        if self._owes_beginning:
            self.before_training()
            self._owes_beginning = False
        if self._unwritten:
            self.drop_later_lines()
            self.before_writing()
            self._writer.append(*self._unwritten)
            self.size, self._unwritten = self._writer.size, []
        self._is_stuck = False

    def skip(self, steps: int) -> None:
        """Notes steps of training that get no line of their own, and still use up the budget."""
        self._unlogged_steps += steps

    def close(self) -> None:
        if self._users == 1:
            self.flush()
            self.drop_later_lines()
            self._writer.close()
        self._users -= 1

    def __del__(self) -> None:
        self.try_a_last_time()

    def try_a_last_time(self) -> None:
        """Is for a log that nobody has closed."""
        if vars(self).get("_is_stuck") and self._process == os.getpid():
            with contextlib.suppress(OSError, ValueError):
                self.flush()

    def _try_to_flush(self) -> None:
        """An error in the middle of a step would cost the caller that step's result, so the next step raises it."""
        if not self._is_stuck:
            try:
                self.flush()
            except OSError as error:
                self._is_stuck = True
                with contextlib.suppress(UserWarning):  # where warnings are errors
                    warning.warn(f"The run's log waits in memory for the next step, or for close(). {error}")


_OPEN: weakref.WeakValueDictionary[tuple[int, Path], TrainingLog] = weakref.WeakValueDictionary()


@atexit.register
def _flush_open_logs() -> None:
    for log in list(_OPEN.values()):
        log.try_a_last_time()
