"""Adding up the steps and the returns of episodes, for a training log."""

from collections.abc import Iterator
from typing import Any

import dm_env
import numpy as np

from mj_control.evaluation.runs.training_log import TrainingLog
from mj_control.evaluation.runs.witness import STEPS_BETWEEN_LOOKS, Witness
from mj_control.rl.interfaces import Batch, Env


class Tally:
    """Follows the episodes of one environment by its own count of steps, which no wrapper changes.

    An episode that is cut short by a reset, or joined midway by a restore, has no return to speak of. Only its steps
    are noted.
    """

    def __init__(self, env: Env, log: TrainingLog, witness: Witness) -> None:
        self._env, self._log, self._witness = env, log, witness
        self._return, self._steps, self._is_training = 0.0, 0, True
        self._is_whole = False  # whether the episode was seen from its start

    def count(self, before: int, is_training: bool, time_step: dm_env.TimeStep) -> dm_env.TimeStep:
        if time_step.first():
            return time_step
        if before != self._steps or not before:
            self.abandon()
            self._is_training = is_training
            self._witness.begin([0])
        taken = self._env.episode_steps - before
        if before % STEPS_BETWEEN_LOOKS + taken >= STEPS_BETWEEN_LOOKS:
            self._witness.look([0])
        self._return, self._steps = self._return + time_step.reward, self._steps + taken
        self._is_whole = self._steps == before + taken
        self._log.count(taken * self._is_training)
        self.end(time_step.last())
        return time_step

    def end(self, ended: Any) -> None:
        if ended and self._is_whole and self._steps:
            self._log.add(self._is_training, float(self._return), self._steps, *self._witness.look([0]))
            self._steps = 0

    def abandon(self) -> None:
        self._log.skip(self._steps * self._is_training)
        self._return, self._steps = 0.0, 0


class BatchTally:
    """The same for every row of a batch. A mixed batch has a log for each of its tasks."""

    def __init__(self, envs: Batch, logs: list[TrainingLog], witness: Witness) -> None:
        self._envs, self._logs, self._witness = envs, logs, witness
        self._returns, self._steps = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
        self._is_training = np.ones(envs.num_envs, bool)
        self._is_whole = np.zeros(envs.num_envs, bool)

    def count(self, before: Any, is_training: bool, time_step: dm_env.TimeStep) -> dm_env.TimeStep:
        anew = (before != self._steps) | (before == 0)
        if anew.any():
            self.abandon(anew)
            self._is_training[anew] = is_training
        taken = np.maximum(self._envs.episode_steps - before, 0)  # none in rows that waited, or started anew
        if (begun := anew & (taken > 0)).any():
            self._witness.begin(begun.nonzero()[0].tolist())
        if (due := before % STEPS_BETWEEN_LOOKS + taken >= STEPS_BETWEEN_LOOKS).any():
            self._witness.look(due.nonzero()[0].tolist())
        self._returns += np.where(taken, time_step.reward, 0)
        self._steps += taken
        self._is_whole = self._steps == before + taken
        for log, steps in self._by_log(taken * self._is_training):
            log.count(steps)
        self.end(time_step.last())
        return time_step

    def end(self, ended: Any) -> None:
        rows = (ended & self._is_whole & (self._steps > 0)).nonzero()[0].tolist()
        for row, played in zip(rows, self._witness.look(rows) if rows else (), strict=True):
            episode = bool(self._is_training[row]), float(self._returns[row]), int(self._steps[row])
            self._logs[row * len(self._logs) // len(self._steps)].add(*episode, played)
            self._steps[row] = 0

    def abandon(self, rows: Any = True) -> None:
        for log, steps in self._by_log(self._steps * (self._is_training & rows)):
            log.skip(steps)
        self._returns[rows], self._steps[rows] = 0, 0

    def _by_log(self, steps: Any) -> Iterator[tuple[TrainingLog, int]]:
        return zip(self._logs, steps.reshape(len(self._logs), -1).sum(axis=1).tolist(), strict=True)
