"""Swings a cartpole up by gradient ascent on its actions, through the simulation."""

import jax
import jax.numpy as jnp

import mj_control.jax

ACTIONS, ITERATIONS, STEP_SIZE = 50, 300, 0.05

env = mj_control.jax.load("cartpole", "swingup", engine="mjx", action_repeat=4, auto_reset=False)
start = env.start(0)


def rewards_of(plan):
    def step(state, action):
        state = env.step(state, jnp.tanh(action))
        return state, state.reward / env.action_repeat

    return jax.lax.scan(step, start, plan)[1]


@jax.jit
def improve(plan, momentum):
    slope = jax.grad(lambda plan: rewards_of(plan) @ jnp.linspace(0, 1, ACTIONS) ** 2)(plan)  # the end counts most
    momentum = 0.8 * momentum + slope / jnp.linalg.norm(slope)
    return plan + STEP_SIZE * momentum, momentum


plan = momentum = jnp.zeros((ACTIONS, env.action_size))
for _ in range(ITERATIONS):
    plan, momentum = improve(plan, momentum)
print(f"After {ACTIONS * env.dt:g} s, a step's reward is {rewards_of(plan)[-5:].mean():.2f}")
