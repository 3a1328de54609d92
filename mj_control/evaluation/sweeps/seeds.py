"""Each run's own environment seeds, so that no two runs share episodes, and neither do training and evaluation."""

from typing import Any

import dm_env
import numpy as np

from mj_control.suite.wrappers import base
from mj_control.utils import validation

_FIRST = 100_000_000  # those below are left to `mj-control eval`
_OF_A_RUN, _OF_TRAINING = 40_000, 32_768  # so 100,000 runs fit into 2**32


def share_of(run_seed: int, is_training: bool) -> range:
    own = range(_FIRST + run_seed * _OF_A_RUN, _FIRST + (run_seed + 1) * _OF_A_RUN)
    return own[:_OF_TRAINING] if is_training else own[_OF_TRAINING:]


class OwnSeeds(base.Wrapper):
    """Maps the seed of `reset(seed=...)`, which training libraries call, into a run's share."""

    not_saved = ("_share",)

    def __init__(self, env: Any, share: range) -> None:
        super().__init__(env)
        self._share = share

    def reset(self, *args: Any, seed: Any = None, **kwargs: Any) -> dm_env.TimeStep:
        if seed is None:
            return self._env.reset(*args, **kwargs)
        if hasattr(self._env, "num_envs") and not np.ndim(seed):
            first = validation.check_int("A seed", seed, 0)
            seed = range(first, first + self._env.num_envs)
        mapped = list(map(self._mapped, seed)) if np.ndim(seed) else self._mapped(seed)
        return self._env.reset(*args, seed=mapped, **kwargs)

    def _mapped(self, seed: int | None) -> int | None:
        if seed is None:
            return None
        return self._share[validation.check_int("A seed", seed, 0) % len(self._share)]
