"""Finding out how an environment's observations are drawn."""

from collections.abc import Mapping
from typing import Any

from mj_control.rl import wrapping
from mj_control.suite.wrappers import pixels


def render_arguments_of(env: Any) -> Mapping[str, Any] | None:
    """Returns what the pixel wrapper of an environment or a batch passes to `render`, if it has one."""
    found = (layer.render_arguments() for layer in wrapping.layers(env) if isinstance(layer, pixels.Wrapper))
    return next(found, None)


def renderer_of(env: Any) -> str:
    """Returns "raycast" or "opengl". A user's own pixel wrapper is taken to name no renderer."""
    bare = wrapping.unwrapped(env)
    return (bare if hasattr(bare, "num_envs") else bare.physics).which_renderer(**render_arguments_of(env) or {})
