"""Steps a second from pixels inside a compiled `scan`, on JAX's `cpu` engine, against a plain batch from pixels."""

import jax
import numpy as np
import timing

import mj_control.jax
from mj_control import suite

TASKS = ("cartpole-swingup", "cheetah-run", "reacher-easy", "walker-walk")
ROWS, STEPS, TURNS = 64, 20, 9


def measure(task: str) -> list[float]:
    config = suite.EnvConfig(task, pixels=True, flat_observation=True)
    envs, env = config.load_batch(ROWS, 0), mj_control.jax.load(config, engine="cpu")
    actions = np.random.default_rng(0).uniform(-1, 1, (STEPS, ROWS, env.action_size)).astype(np.float32)
    play = jax.jit(lambda state: jax.lax.scan(lambda s, a: (jax.vmap(env.step)(s, a), None), state, actions)[0])
    state = play(env.start(range(ROWS)))
    envs.reset()

    def plain() -> None:
        for each in actions:
            envs.step(each)

    jobs = plain, lambda: jax.block_until_ready(play(state))
    return timing.median_of(TURNS, *(lambda job=job: ROWS * STEPS / timing.seconds(job) for job in jobs))


timing.print_machine()
timing.print_header("Task", "Plain batch (steps/s)", "JAX (steps/s)", "Share")
for task in TASKS:
    plain, compiled = measure(task)
    timing.print_row(task, f"{plain:,.0f}", f"{compiled:,.0f}", f"{compiled / plain:.0%}")
