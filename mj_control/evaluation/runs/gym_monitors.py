"""What `Monitor` returns for Gymnasium environments.

The counting is done by a Monitor around the suite's environment inside. So it sees every step and the task's own
rewards, whatever the autoreset mode, and whichever wrappers skip frames or scale rewards further out.
"""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np

from mj_control import versions
from mj_control.rl import wrapping


class _Monitored:
    monitors: list[Any]

    @property
    def env_steps(self) -> int:
        """The run's steps of training so far: over all rows, and counting each repeat of an action."""
        return self.monitors[0].env_steps

    @property
    def env_steps_by_task(self) -> dict[str, int]:
        return self.monitors[0].env_steps_by_task

    @property
    def episode_type(self) -> str:
        """Either "training" or "evaluation". A change holds for the episodes that have not had a step yet."""
        return self.monitors[0].episode_type

    @episode_type.setter
    def episode_type(self, name: str) -> None:
        for monitor in self.monitors:
            monitor.episode_type = name


class GymMonitor(_Monitored, gymnasium.Wrapper[Any, Any, Any, Any]):
    """Logs the episodes of a `gymnasium.Env`."""

    def __init__(self, env: gymnasium.Env[Any, Any], monitors: list[Any]) -> None:
        super().__init__(env)
        self.monitors = monitors

    @property
    def spec(self) -> Any:  # type: ignore[override]
        """Leaves this wrapper out, so that an environment made from the spec does not write into the run."""
        return self.env.spec

    def step(self, action: Any) -> Any:
        _, _, terminated, truncated, _ = result = self.env.step(action)
        self.monitors[0].end_episodes(terminated or truncated)
        return result


_VectorWrapper: Any = getattr(gymnasium.vector, "VectorWrapper", object)  # where there is none, `monitored` refuses


class GymVectorMonitor(_Monitored, _VectorWrapper):
    """Logs the episodes of a `VectorEnv`, with one Monitor for a batch, or one for each row of a `SyncVectorEnv`."""

    def __init__(self, env: Any, monitors: list[Any]) -> None:
        super().__init__(env)
        self.monitors = monitors
        for monitor in monitors:
            monitor.flushes_before_steps = False

    def step(self, actions: Any) -> Any:
        self.monitors[0].flush()  # they all share their logs
        _, _, terminated, truncated, _ = result = self.env.step(actions)
        if (terminated | truncated).any():
            ended = np.array((terminated | truncated).tolist())  # they may be tensors on a GPU
            for monitor, rows in zip(self.monitors, [ended] if len(self.monitors) == 1 else ended, strict=True):
                monitor.end_episodes(rows)
        return result


def monitored(
    env: Any, make_monitor: Callable[[Any, dict[str, Any]], Any], options: Mapping[str, Any]
) -> GymMonitor | GymVectorMonitor:
    """`make_monitor` takes an environment of the suite, and the changes to the `options` that the user gave."""
    if is_vector := isinstance(env, gymnasium.vector.VectorEnv):
        versions.require_vector_interface()
    holders = _holders(env)
    changes: dict[str, Any] = {}
    if not options.get("observation") and _has_images(
        env.single_observation_space if is_vector else env.observation_space
    ):
        changes["observation"] = "pixels"
    for holder in holders:
        holder.presented = make_monitor(holder.presented, changes)
        changes = changes | {"resume": True}  # the other rows join the run as the first has opened it
    for kind in ("observation", "action"):
        name = f"single_{kind}_space" if is_vector else f"{kind}_space"
        shown, own = getattr(env, name), vars(holders[0]).get(name) or getattr(holders[0], f"{kind}_space")
        if shown != own:
            holders[-1].presented.note_shapes(
                {f"the {kind} space": f"a {type(shown).__name__} from Gymnasium's wrappers"}
            )
    return (GymVectorMonitor if is_vector else GymMonitor)(env, [holder.presented for holder in holders])


def _holders(env: Any) -> list[Any]:
    """Returns the Gymnasium environments that have one of the suite's inside."""
    bare = env.unwrapped
    holders = [row.unwrapped for row in bare.envs] if isinstance(bare, gymnasium.vector.SyncVectorEnv) else [bare]
    for holder in holders:
        if not (hasattr(holder, "presented") and hasattr(wrapping.unwrapped(holder.presented), "fingerprint")):
            raise TypeError(
                f"A Monitor cannot count the steps inside this {type(holder).__name__}. It needs the suite's "
                "environments to run in this process: make them with mj_control.gym.make or mj_control.gym.make_vec."
            )
    return holders


def _has_images(space: Any) -> bool:
    if isinstance(space, gymnasium.spaces.Dict):
        return any(map(_has_images, space.spaces.values()))
    return space.dtype == np.uint8 and len(space.shape) > 2
