"""Each expert's mean return on each engine, over whole episodes from the same starts. Name tasks for only those."""

import importlib.metadata
import os

if importlib.metadata.version("jaxlib").startswith("0.10."):  # later ones abort on this flag
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")  # which compile several times as slowly
os.environ.setdefault("PJRT_NPROC", "4")  # see "Troubleshooting" in docs/jax.md

import sys
import time

import jax
import numpy as np
import timing

import mj_control.jax
from mj_control import evaluation, suite
from mj_control.evaluation.policies import experts

EPISODES, FIRST_SEED = 8, 1000
MOST_SECONDS, TRIAL_STEPS = 60, 20  # an engine that would take more CPU time over one task is left out


def cell(task: str, engine: str) -> str:
    config = suite.EnvConfig(task, flat_observation=True)
    try:
        env = mj_control.jax.load(config, engine=engine, pool_size=8, auto_reset=False)
    except mj_control.jax.EngineError:
        return "refused"
    policy, spec = experts.shipped(task, "expert"), env.action_spec()
    centre, reach = (spec.maximum + spec.minimum) / 2, (spec.maximum - spec.minimum) / 2
    state, step, returns = env.start(FIRST_SEED + np.arange(EPISODES)), jax.jit(jax.vmap(env.step)), np.zeros(EPISODES)
    for count in range(env.step_limit):
        state = step(state, centre + reach * policy(np.asarray(state.obs)))
        returns += np.asarray(state.reward)
        if count == 1:  # it has been compiled
            started = time.process_time()
        elif count == TRIAL_STEPS + 1 and (time.process_time() - started) / TRIAL_STEPS * env.step_limit > MOST_SECONDS:
            return "too slow"
    assert np.all(state.info["truncation"]), "An episode has diverged, or run out of room."
    return f"{returns.mean():.1f} ± {returns.std(ddof=1) / np.sqrt(EPISODES):.1f}"


timing.print_machine()
timing.print_header("Task", "`cpu`", "`mjx`", "`warp`")
for task in sys.argv[1:] or evaluation.EXPERT_TASKS:
    timing.print_row(task, *(cell(task, engine) for engine in ("cpu", "mjx", "warp")))
