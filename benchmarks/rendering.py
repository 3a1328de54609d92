"""The ray caster against dm_control's OpenGL: CPU time for a frame, and how far the frames differ.

Each domain's first task is rendered from camera 0 along an episode of random actions. CPU time counts all of the
process's threads, since Mesa draws on several. Each renderer draws its frames between its own steps, as in training.
"""

import os
import statistics
import time

import numpy as np
import timing

from mj_control import suite

os.environ.setdefault("MUJOCO_GL", "egl")
from dm_control import suite as reference

TASKS = [(domain, tasks[0]) for domain, tasks in suite.TASKS_BY_DOMAIN.items() if domain != "dog"]
TASKS.append(("quadruped", "escape"))
TURNS = 9


def cpu_seconds(env: object, actions: np.ndarray, size: tuple[int, int], frames: int) -> float:
    """Takes the actions, and returns the time for one of the frames that it draws along the way."""
    total = 0.0
    for part in np.array_split(actions, frames):
        timing.play(env, part)
        started = time.process_time()
        env.physics.render(*size, camera_id=0)
        total += time.process_time() - started
    return total / frames


def differences(ours: object, theirs: object) -> tuple[float, float, float]:
    """Returns the mean colour error, the share of ids that agree, and the share of those whose depths do to 1%."""
    colours, ids, depths = (
        [physics.render(84, 84, 0, **kind) for physics in (ours, theirs)]
        for kind in ({}, {"segmentation": True}, {"depth": True})
    )
    same = (ids[0] == ids[1]).all(axis=-1)
    return (
        abs(colours[0].astype(int) - colours[1]).mean(),
        same.mean(),
        (abs(depths[0] / depths[1] - 1)[same] < 0.01).mean(),
    )


def measure(domain: str, task: str) -> np.ndarray:
    ours, theirs = envs = [library.load(domain, task, {"random": 0}) for library in (suite, reference)]
    for env in envs:
        env.reset(), env.physics.render()
    results = []
    for small, large in np.random.default_rng(0).uniform(-1, 1, (TURNS, 2, 40, *ours.action_spec().shape)):
        times = [cpu_seconds(theirs, small, (84, 84), 3), cpu_seconds(ours, small, (84, 84), 40)]
        times += [cpu_seconds(theirs, large, (480, 640), 1), cpu_seconds(ours, large, (480, 640), 3)]
        results.append([*times, *differences(ours.physics, theirs.physics)])
    return np.array(results)


timing.print_machine()
timing.print_header(
    "Task",
    "84×84: OpenGL (ms)",
    "Ours (ms)",
    "Ratio",
    "480×640: OpenGL (ms)",
    "Ours (ms)",
    "Ratio",
    "Colour error",
    "Same id",
    "Same depth",
)
rows = []
for task in TASKS:
    turns = measure(*task)
    (gl, ray, large_gl, large_ray), (error, ids, depths) = np.median(turns[:, :4], 0), turns[:, 4:].mean(0)
    ratios, large_ratios = turns[:, 0] / turns[:, 1], turns[:, 2] / turns[:, 3]
    rows.append((np.median(ratios), np.median(large_ratios), error))
    small = f"{gl * 1e3:.1f}", f"{ray * 1e3:.2f}", timing.with_quartiles(ratios, 0)
    large = f"{large_gl * 1e3:.0f}", f"{large_ray * 1e3:.1f}", f"{np.median(large_ratios):.1f}"
    timing.print_row("-".join(task), *small, *large, f"{error:.2f}", f"{ids:.2%}", f"{depths:.2%}")
timing.print_summary("Times less CPU at 84×84", (row[0] for row in rows))
timing.print_summary("Times less CPU at 480×640", (row[1] for row in rows))
errors = [row[2] for row in rows]
print(f"Mean absolute colour error, of 255: {statistics.mean(errors):.2f}, and {max(errors):.2f} at worst")
