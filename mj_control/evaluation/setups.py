"""How a task is presented to an agent."""

import dataclasses
from typing import Any

from mj_control import suite
from mj_control.evaluation import user_code
from mj_control.rendering.frame_spec import MAX_SIDE
from mj_control.suite import wrappers
from mj_control.suite.wrappers.distractions import UNDISTRACTED, Distractions
from mj_control.utils import spelling

OBSERVATIONS = ("state", "pixels")
_PUBLISHED_CAMERAS = {"quadruped": 2, "urlb_quadruped": 2}  # the papers look through camera 0 everywhere else


@dataclasses.dataclass(frozen=True)
class Setup:
    """A task with its observation kind, action repeat and, in environment steps, the most that an episode may last."""

    task: str
    pixels: bool = False
    action_repeat: int = 1
    size: int = 84
    frame_stack: int = 3
    camera: int | str | None = None
    step_limit: int | None = None
    distractions: Distractions = UNDISTRACTED

    def __post_init__(self) -> None:
        object.__setattr__(self, "task", suite.canonical_task(self.task))
        for name in ("action_repeat", "size", "frame_stack", *["step_limit"] * (self.step_limit is not None)):
            spelling.require_count(name, getattr(self, name), 1, MAX_SIDE if self.pixels and name == "size" else None)

    def load(self, seed: int, num_envs: int | None = None, **options: Any) -> Any:
        """Returns the environment, or with `num_envs` a batch, in its wrappers."""
        return self.wrap(self.load_bare(seed, num_envs, **options))

    def load_bare(self, seed: int, num_envs: int | None = None, **options: Any) -> Any:
        task = suite.parse_task(self.task)
        env: Any = (
            suite.load(*task, seed=seed, **options)
            if num_envs is None
            else suite.load_batch(*task, num_envs, seed, **options)
        )
        if self.step_limit is not None:
            env.step_limit = min(env.step_limit or self.step_limit, self.step_limit)
        return env

    def home(self) -> str:
        """Returns the module or file that defines the task, which another process has to import."""
        return user_code.home_of(suite.find_factory(*suite.parse_task(self.task)))

    def wrap(self, env: Any) -> Any:
        env = self.distract(env)
        if not self.pixels:
            return wrappers.action_repeat.Wrapper(env, self.action_repeat) if self.action_repeat > 1 else env
        return wrappers.from_pixels(
            env, self.size, self.size, self.camera_of(env), self.action_repeat, self.frame_stack
        )

    def distract(self, env: Any) -> Any:
        """Returns a bare environment with the distractions alone."""
        return self.distractions.wrap(env, self.camera_of(env), self.action_repeat) if self.distractions else env

    def camera_of(self, env: Any) -> int | str:
        """Returns the camera that the agent looks through, which is the one that distractions move."""
        usual = _PUBLISHED_CAMERAS.get(self.task.partition("-")[0], wrappers.pixels.default_camera(env))
        return usual if self.camera is None else self.camera

    def camera_to_film(self, env: Any) -> int | str | None:
        return self.camera_of(env) if self.distractions else self.camera
