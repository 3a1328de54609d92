"""Makes renderers.png: every domain from the ray caster, and below it from OpenGL."""

from pathlib import Path

import numpy as np
from PIL import Image

from mj_control import evaluation, suite

SIDE, COLUMNS = 120, 10
TASKS = [*((domain, tasks[-1]) for domain, tasks in suite.TASKS_BY_DOMAIN.items()), ("quadruped", "escape")]

pairs = []
for task in TASKS:
    env = suite.load(*task, seed=1)
    policy, time_step = evaluation.make_policy("random", env, seed=0), env.reset()
    for _ in range(8):
        time_step = env.step(policy(time_step))
    camera = 2 if task[0] in ("dog", "quadruped") else 0
    pair = np.vstack([env.physics.render(SIDE, SIDE, camera, renderer=name) for name in ("raycast", "opengl")])
    pairs.append(np.pad(pair, ((3, 3), (1, 1), (0, 0)), constant_values=255))
picture = np.vstack([np.hstack(pairs[start : start + COLUMNS]) for start in range(0, len(pairs), COLUMNS)])
Image.fromarray(picture).save(Path(__file__).with_name("renderers.png"), optimize=True)
