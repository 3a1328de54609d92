"""Starting episodes from stored states, underneath the wrappers that present a task."""

from collections.abc import Sequence
from typing import Any

import dm_env
import numpy as np

from mj_control.rl.snapshot import Snapshot
from mj_control.suite import EnvConfig
from mj_control.suite.config_fields import calls_in
from mj_control.suite.wrappers import base


class StoredResets(base.Wrapper):
    """Resets into `starts`, one for each row, so that the wrappers around it see an ordinary first time step.

    A start brings the physics of the unchanged task, so the config's changes are made again.
    """

    not_saved = ("starts", "_changes")

    def __init__(self, env: Any, config: EnvConfig, starts: Sequence[Snapshot] = ()) -> None:
        super().__init__(env)
        self.starts, self._changes = starts, calls_in(config.physics)

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        time_step = self._env.reset(*args, **kwargs)
        if not self.starts:
            return time_step
        if not hasattr(self._env, "num_envs"):
            self._env.restore(self.starts[0])
            self._change_physics()
            return time_step._replace(observation=self._env.observe_again())
        self._restore_rows()
        time_step = self._env.reset(np.zeros(self._env.num_envs, bool))  # of no row, so it only observes
        self._restore_rows()  # undoes what observing has drawn or stored, as `observe_again` does
        return time_step

    def _restore_rows(self) -> None:
        for row, start in enumerate(self.starts):
            self._env.restore(start, np.arange(self._env.num_envs) == row)
        self._change_physics()

    def _change_physics(self) -> None:
        for keywords in self._changes:
            self._env.change_physics(**keywords)
