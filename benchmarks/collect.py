"""`mj-control collect` against a plain dm_control loop with the same expert, which writes the same files.

Ours is the whole command, with its start. The loop's rate leaves out its imports and loading.
"""

import os

os.environ.setdefault("MUJOCO_GL", "egl")

import collections
import subprocess
import sys
import tempfile

import numpy as np
import timing
from dm_control import suite as reference

from mj_control import evaluation, suite

STEPS, FRAME_STACK = 1000, 3
CASES = [("cheetah-run", 256, False), ("walker-walk", 256, False), ("cheetah-run", 32, True)]


def plain_loop(task: str, episodes: int, steps: int, pixels: bool) -> float:
    """Returns steps a second."""
    env = reference.load(*suite.parse_task(task), {"random": 0})
    policy = evaluation.make_policy("expert", suite.EnvConfig(task).load())
    env.physics.render(84, 84, 0)

    def play(folder: str) -> None:
        for episode in range(episodes):
            time_step, action, rows = env.reset(), np.zeros(env.action_spec().shape), []
            frames = collections.deque(maxlen=FRAME_STACK)
            for _ in range(steps + 1):
                if pixels:
                    frames.extend([env.physics.render(84, 84, 0).transpose(2, 0, 1)] * (1 if frames else FRAME_STACK))
                seen = (
                    np.concatenate(frames)
                    if pixels
                    else np.concatenate(list(time_step.observation.values()), axis=None)
                )
                rows.append((seen, action, [time_step.reward or 0], [time_step.discount or 1], env.physics.get_state()))
                action = policy(time_step)
                time_step = env.step(action)
            columns = zip(
                ("observation", "action", "reward", "discount", "physics"), zip(*rows, strict=True), strict=True
            )
            (np.savez_compressed if pixels else np.savez)(f"{folder}/episode_{episode}.npz", **dict(columns))

    with tempfile.TemporaryDirectory() as folder:
        return episodes * steps / timing.seconds(play, folder)


def ours(task: str, episodes: int, pixels: bool, format: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "mj_control", "collect", task, "--episodes", str(episodes), "--out", folder]
        command += ["--format", format, *["--pixels"] * pixels]
        return episodes * STEPS / timing.seconds(lambda: subprocess.run(command, check=True, capture_output=True))


timing.print_machine()
timing.print_header("Task", "Observes", "Episodes", "dm_control (steps/s)", "`exorl`", "Ratio", "`minari`", "Ratio")
suite.load("cheetah", "run").physics.render(8, 8)  # compiles the ray caster, if that is still to do
for task, episodes, pixels in CASES:
    theirs, *rates = timing.median_of(
        3,
        lambda t=task, p=pixels: plain_loop(t, 1, 150, p) if p else plain_loop(t, 5, STEPS, p),
        *(lambda t=task, e=episodes, p=pixels, f=format: ours(t, e, p, f) for format in ("exorl", "minari")),
    )
    cells = [cell for rate in rates for cell in (f"{rate:,.0f}", f"{rate / theirs:.1f}")]
    timing.print_row(task, "pixels" if pixels else "state", episodes, f"{theirs:,.0f}", *cells)
