"""An agent's loop over Shimmy, which imports dm_control by itself. Prints whose suite it got, and two returns."""

import gymnasium
import numpy as np
import shimmy

gymnasium.register_envs(shimmy)
env = gymnasium.make("dm_control/walker-walk-v0")
returns = []
for seed in (0, 1):
    env.reset(seed=seed)
    actions = np.random.default_rng(seed).uniform(-1, 1, (1000, 6))
    returns.append(sum(env.step(action)[1] for action in actions))
print(type(env.unwrapped._env).__module__.partition(".")[0], *returns)
