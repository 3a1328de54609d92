"""`suite.relabel` on 2 threads against the usual loop over dm_control, on states of random episodes.

The two take short turns, and the medians are given. Each call of `relabel` loads its task, which is in its time. A
task's first call also examines it, which is given apart.
"""

import os
import statistics
import warnings

import numpy as np
import timing

from mj_control import suite

os.environ.setdefault("MUJOCO_GL", "disable")
warnings.filterwarnings("ignore", "The reward of dog")

TASKS = (
    ("cartpole", "swingup"),
    ("point_mass", "easy"),
    ("cheetah", "run"),
    ("walker", "walk"),
    ("quadruped", "walk"),
    ("humanoid", "run"),
    ("dog", "run"),
)
THREADS, TURNS, ROWS, STEPS, LOOPED = 2, 9, 4, 250, 200


def stored_episodes(task: tuple[str, str]) -> tuple[np.ndarray, np.ndarray]:
    with suite.load_batch(*task, ROWS, seed=0) as envs:
        envs.reset()
        actions = np.random.default_rng(0).uniform(-1, 1, (STEPS, ROWS, *envs.action_spec().shape))
        states = np.array([envs.step(action) and envs.physics.get_state() for action in actions])
    return states.reshape(ROWS * STEPS, -1), actions.reshape(ROWS * STEPS, -1)


def loop(env, states: np.ndarray, actions: np.ndarray) -> list:
    physics, task, results = env.physics, env.task, []
    for state, action in zip(states, actions, strict=True):
        with physics.reset_context():
            physics.set_state(state)
        physics.set_control(action)
        results.append((task.get_reward(physics), task.get_observation(physics)))
    return results


def main() -> None:
    from dm_control import suite as reference

    timing.print_machine()
    titles = "The loop (states/s)", "relabel (states/s)", "Ratio", "Ratio, 1,000 states a call", "First call (s)"
    timing.print_header("Task", "States a call", *titles)
    ratios = []
    for task in TASKS:
        states, actions = stored_episodes(task)
        env = reference.load(*task, task_kwargs={"random": 0})
        env.reset()

        def ours(copies: int, task=task, arrays=(states, actions)) -> float:
            tiled = [np.tile(array, (copies, 1)) for array in arrays]
            return timing.seconds(lambda: suite.relabel(*task, *tiled, num_threads=THREADS)) / len(tiled[0])

        first_call, copies, turns = ours(1) * len(states), 5 if task[0] == "dog" else 30, []
        sample = states[:: len(states) // LOOPED], actions[:: len(states) // LOOPED]
        expected = [reward for reward, _ in loop(env, *sample)]
        np.testing.assert_allclose(suite.relabel(*task, *sample).rewards, expected, rtol=0, atol=1e-9)
        for _ in range(TURNS):
            turns.append((timing.seconds(loop, env, *sample) / LOOPED, ours(copies), ours(1)))
        rates = [f"{1 / statistics.median(turn[column] for turn in turns):,.0f}" for column in (0, 1)]
        many, few = (statistics.median(turn[0] / turn[column] for turn in turns) for column in (1, 2))
        ratios.append(many)
        count = f"{copies * len(states):,}"
        timing.print_row("-".join(task), count, *rates, f"{many:.1f}", f"{few:.1f}", f"{first_call:.2f}")
    timing.print_summary("Times faster than the loop", ratios)


main()
