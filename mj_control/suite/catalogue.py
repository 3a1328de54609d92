"""Plain descriptions of the tasks, ready to print or to write as JSON."""

import inspect
import math
from typing import Any

import numpy as np

from mj_control import suite
from mj_control.mujoco import axes


def summarize(domain_name: str, task_name: str) -> dict[str, Any]:
    """Returns a task's name, tags and one-line description, without compiling its model."""
    tasks = suite._DOMAINS[domain_name].SUITE
    return {
        "task": f"{domain_name}-{task_name}",
        "tags": [tag for tag in tasks.tags() if task_name in tasks.tagged(tag)],
        "description": (inspect.getdoc(tasks[task_name]) or "").partition("\n")[0],
    }


def describe(domain_name: str, task_name: str) -> dict[str, Any]:
    """Returns the summary, with the task's timing, observations, actions and cameras."""
    env = suite.load(domain_name, task_name, seed=0)
    env.reset()
    model, spec = env.physics.model, env.action_spec()
    size = math.prod(spec.shape)
    names = axes.row_axis(model, "nu").labels(size) if size == model.nu else [""] * size
    bounds = (np.broadcast_to(bound, spec.shape).ravel().tolist() for bound in (spec.minimum, spec.maximum))
    return {
        **summarize(domain_name, task_name),
        "control_timestep": env.control_timestep(),
        "physics_timestep": env.physics.timestep(),
        "episode_steps": max(1, math.ceil(env._step_limit)) if env._step_limit < math.inf else None,
        "observations": [{"name": key, "shape": list(entry.shape)} for key, entry in env.observation_spec().items()],
        "actions": [{"name": n, "minimum": low, "maximum": high} for n, low, high in zip(names, *bounds, strict=True)],
        "cameras": list(model.names_of("camera")),
    }
