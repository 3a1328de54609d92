"""The loop that every agent has, here with one that balances the cart's pole by a linear rule."""

import numpy as np

from mj_control import suite


def act(observation: dict[str, np.ndarray]) -> float:
    cart, _, pole_sine = observation["position"]
    cart_speed, pole_speed = observation["velocity"]
    return float(np.clip(0.3 * cart + 0.5 * cart_speed + 5 * pole_sine + pole_speed, -1, 1))


env = suite.load("cartpole", "balance", seed=0)
for episode in range(3):
    time_step, episode_return = env.reset(), 0.0
    while not time_step.last():
        time_step = env.step(act(time_step.observation))
        episode_return += time_step.reward
    print(f"Episode {episode}: return {episode_return:.1f}")
