"""What the single and the vector environment share: keywords, seeds, the spec, and the suite's environment inside."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from mj_control.batch.backend import SEEDS
from mj_control.gym.spec import LiveSpec
from mj_control.rl import wrapping
from mj_control.rl.interfaces import Env
from mj_control.suite import EnvConfig, config_fields, wrappers
from mj_control.suite.config import given_fields, split_seed
from mj_control.utils import migrating, validation

# Beside the fields of `EnvConfig`. Here `step_limit` counts actions, as Gymnasium's limits do.
_OWN_KEYWORDS = ("config", "step_limit", "videos", "colors", "render_height", "render_width")


class Adapter:
    """A mixin of `Env` and `VectorEnv`.

    Attributes:
        presented: The suite's environment or batch, with observations and actions as Gymnasium shows them.
    """

    metadata: dict[str, Any]
    reward_type: Any = np.float64  # in vector environments
    _spec: EnvSpec | None = None

    @property
    def dm_env(self) -> Any:
        """The suite's environment or batch, with its `physics`, `snapshot` and the rest."""
        if hasattr(type(simulator := wrapping.simulator(self.presented)), "steps_elsewhere"):
            return simulator
        layers = wrapping.layers(self.presented)
        return wrapping.inner(next(each for each in layers if isinstance(each, wrappers.formatting.Wrapper)))

    @property
    def config(self) -> EnvConfig | None:
        return self.presented.config

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and LiveSpec.of(spec, self.dm_env)
        if self._spec and isinstance(config := self._spec.kwargs.get("config"), EnvConfig):
            self._spec.kwargs["config"] = config.to_dict()  # so that the spec can be JSON

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrating.migration("pickles.gym_environment")(state) if "_translator" in state else state)
        self.spec = self._spec

    def _build(
        self, load: Callable[[EnvConfig, Any], Any], seed: Any, render_mode: str | None, keywords: dict[str, Any]
    ) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise ValueError(validation.unknown("render_mode", render_mode, self.metadata["render_modes"]))
        if "task_kwargs" in keywords:
            keywords["task_kwargs"], seed = split_seed(keywords["task_kwargs"], seed)
        config = _config_of(keywords)
        if config.distractions and not (config.pixels or render_mode):
            raise ValueError("Distractions change only what is seen. Give pixels=True, or render_mode='rgb_array'.")
        self.presented, self.render_mode = load(config, seed), render_mode
        self.reward_type = np.float32 if config.float32 else np.float64
        set_step_limit(self.presented, keywords.get("step_limit"))
        size = {"height": keywords.get("render_height", 240), "width": keywords.get("render_width", 320)}
        self._view = {**size, "camera_id": config.camera_of(self.presented)}
        fps = round(1 / float(np.ravel(self.presented.control_timestep())[0]), 9)  # a mixed batch has one for each row
        self.metadata = {**self.metadata, "render_fps": int(fps) if fps.is_integer() else fps}


def set_step_limit(env: Env, steps: int | None) -> None:
    """As with Gymnasium's `max_episode_steps`, None leaves the limit as it is, and -1 lifts it."""
    if steps is not None:
        env.step_limit = None if steps == config_fields.NO_LIMIT else steps


def _config_of(keywords: dict[str, Any]) -> EnvConfig:
    known = [*config_fields.CHECKS, *_OWN_KEYWORDS]
    if unknown := [keyword for keyword in keywords if keyword not in known]:
        # Python's own wording: TorchRL looks for it, and then tries again without that keyword.
        found = f"The environment got an unexpected keyword argument {unknown[0]!r}."
        raise TypeError(f"{found} {validation.unknown('option', unknown[0], known)}")
    fields = {name: value for name, value in keywords.items() if name not in _OWN_KEYWORDS}
    if keywords.get("config") is not None:
        fields = given_fields(keywords["config"]) | fields
    elif fields.get("pixels"):
        fields = {"frame_stack": 1} | fields
    if not fields.get("pixels") and validation.check_int("frame_stack", keywords.get("frame_stack", 1), 1) > 1:
        raise ValueError("frame_stack stacks images, so it needs pixels=True.")
    sources = keywords.get("videos"), keywords.get("colors")
    fields["distractions"] = wrappers.Distractions.of(fields.get("distractions"), *sources)
    fields["as_gymnasium"] = True
    return EnvConfig(**fields)


def task_seed(seed: Any) -> Any:
    """A seed that fits is kept. A larger one is hashed, not cut, so that its high bits count too."""
    if not isinstance(seed, numbers.Integral):
        return seed  # None, or what the environment will refuse
    if 0 <= int(seed) < SEEDS:
        return seed
    return int(np.random.SeedSequence(validation.check_int("A seed", seed, 0)).generate_state(1)[0])


def row_seeds(seed: Any, num_envs: int) -> Any:
    """Gives row i what `task_seed` gives for `seed + i`, or for entry i of a list. One number stays one, if it fits."""
    if isinstance(seed, numbers.Integral):
        if 0 <= int(seed) <= SEEDS - num_envs:
            return seed
        return [task_seed(int(seed) + row) for row in range(num_envs)]
    return [task_seed(each) for each in seed] if isinstance(seed, list | tuple | range) or np.ndim(seed) else seed
