"""Plain descriptions of the tasks, ready to print or to write as JSON."""

import inspect
from typing import Any

import numpy as np

from mj_control import suite


def summarize(domain_name: str, task_name: str) -> dict[str, Any]:
    """Returns a task's name, tags and one-line description, without compiling its model."""
    tasks = suite.find_tasks(domain_name, task_name)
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
    names, meanings = env.action_names(), env.observation_meanings()
    bounds = (np.broadcast_to(bound, spec.shape).ravel().tolist() for bound in (spec.minimum, spec.maximum))
    return {
        **summarize(domain_name, task_name),
        "control_timestep": env.control_timestep(),
        "physics_timestep": env.physics.timestep(),
        "episode_steps": env.step_limit,
        "fingerprint": env.fingerprint(),
        "observations": [
            {"name": key, "shape": list(entry.shape), **meanings[key]._asdict()}
            for key, entry in env.observation_spec().items()
        ],
        "reward_terms": list(env.reward_terms()),
        "actions": [{"name": n, "minimum": low, "maximum": high} for n, low, high in zip(names, *bounds, strict=True)],
        "cameras": list(model.names_of("camera")),
    }
