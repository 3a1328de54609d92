"""Filming an episode."""

import base64
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from mj_control import rendering
from mj_control.evaluation.policies.factories import Policy
from mj_control.rl.interfaces import Env
from mj_control.suite.wrappers import pixels
from mj_control.utils.arrays import Array

_MAX_FPS = 50
_STEPS_WITHOUT_LIMIT = 1000


class _Figures(NamedTuple):
    steps: int
    seconds: float
    episode_return: float


class Recording(_Figures):
    """The figures of a filmed episode, and the film's `path`. A notebook shows the film."""

    path: Path | None = None

    def _repr_html_(self) -> str | None:
        if self.path is None:
            return None
        content = base64.b64encode(self.path.read_bytes()).decode()
        if self.path.suffix.lower() == ".gif":
            return f'<img src="data:image/gif;base64,{content}">'
        return f'<video controls autoplay muted loop src="data:video/mp4;base64,{content}"></video>'


def record_episode(
    env: Env,
    policy: Policy,
    path: str | os.PathLike[str],
    height: int = 480,
    width: int = 640,
    camera_id: int | str | None = None,
    max_steps: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Recording:
    """Plays one episode into an .mp4 or a .gif file that runs at true speed, at up to 50 frames a second.

    Args:
        env: A single environment. It is reset first.
        policy: A callable from a time step to an action.
        path: The file to write.
        height: In pixels.
        width: In pixels.
        camera_id: By default the one that agents look through: the first, or for the quadruped 2.
        max_steps: After how many actions to stop. A task with no time limit stops after 1,000 steps by default.
        progress: Called after each step with the number taken and the most that will be.
    """
    if max_steps is not None and max_steps < 1:
        raise ValueError(f"A video needs at least one step, but {max_steps} were asked for.")
    most_steps = min(filter(None, (env.step_limit, max_steps)), default=_STEPS_WITHOUT_LIMIT)
    stride = math.ceil(round(1 / (env.control_timestep() * _MAX_FPS), 6))
    if camera_id is None:
        camera_id = pixels.default_camera(env)
    rewards: list[float] = []

    def frames() -> Iterator[Array]:
        time_step = env.reset()
        while len(rewards) < most_steps and not time_step.last():
            if len(rewards) % stride == 0:
                yield env.physics.render(height, width, camera_id)
            time_step = env.step(policy(time_step))
            rewards.append(time_step.reward)
            if progress:
                progress(len(rewards), most_steps)

    rendering.write_video(path, frames(), fps=1 / (env.control_timestep() * stride))
    recording = Recording(len(rewards), len(rewards) * env.control_timestep(), float(sum(rewards)))
    recording.path = Path(path).absolute()
    return recording
