"""Choosing an engine, and saying why one cannot run a task."""

import contextlib
import importlib
import importlib.util

import jax

from mj_control.jax.engines.interface import ENGINES, Engine, EngineError, Options
from mj_control.jax.starts import Starts
from mj_control.utils import warning

__all__ = ["ENGINES", "choose"]

_NEEDS = {"warp": (("mujoco.mjx", "warp"), "warp"), "mjx": (("mujoco.mjx",), "jax"), "cpu": ((), "")}  # and the extra


def choose(starts: Starts, options: Options) -> Engine:
    """Returns the engine that was asked for, or else the best for JAX's default device that can run the task."""
    reasons: list[str] = []
    for name in [options.engine] if options.engine else preferred():
        try:
            engine = _build(name, starts, options)
        except EngineError as error:
            reasons.append(f"The engine {name} cannot run {starts.config.task}, because {error}")
            if options.engine:
                others = " or ".join(f'engine="{other}"' for other in _able(name, starts, options))
                raise EngineError(f"{reasons[0]} It runs with {others}.") from error.__cause__
        else:
            break
    if reasons:
        warning.warn(f"{' '.join(reasons)} So it runs on {engine.name}, which is slower on this device.")
    return engine


def preferred() -> tuple[str, ...]:
    device = jax.devices()[0]
    if device.platform == "cpu":
        return ("cpu",)
    return ENGINES if "cuda" in device.client.platform_version.lower() else ("mjx", "cpu")


def _build(name: str, starts: Starts, options: Options) -> Engine:
    modules, extra = _NEEDS[name]
    if not all(map(importlib.util.find_spec, modules)):
        raise EngineError(f"it is not installed. Install mj_control with the extra `{extra}`.")
    return importlib.import_module(f"{__name__}.{name}").build(starts, options)


def _able(refused: str, starts: Starts, options: Options) -> list[str]:
    able = []
    for name in ENGINES:
        with contextlib.suppress(EngineError):
            if name != refused:
                able.append(_build(name, starts, options).name)
    return able
