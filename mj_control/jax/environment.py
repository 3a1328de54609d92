"""The environment loop in JAX, whichever engine steps it."""

import collections
import copy
import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt
from typing_extensions import Self

from mj_control.batch.backend import SEEDS
from mj_control.jax import engines, gradients, interrupts
from mj_control.jax.callbacks import on_host
from mj_control.jax.engines.interface import Options
from mj_control.jax.frames import FrameStack, Painter
from mj_control.jax.host import single
from mj_control.jax.layout import Codec
from mj_control.jax.sharding import on_any_mesh
from mj_control.jax.starts import Starts
from mj_control.jax.state import Episode, State
from mj_control.jax.vmapping import batched_call, select
from mj_control.mujoco.actions import within_reach
from mj_control.rl import episode as rules
from mj_control.suite import EnvConfig
from mj_control.utils.arrays import Array
from mj_control.utils.validation import check_int

_FLAGS = ("truncation", "termination", "diverged", "overflow")
_NOT_IN_JAX = ("as_gymnasium", "distractions", "action_delay", "observation_noise", "pushes")
_MOST_STEPS = np.iinfo(np.int32).max

_Row = tuple[Episode, Any, Any]  # with its observation and key


class Environment:
    """A task as pure functions of one environment. Use `jax.vmap` for many.

    Attributes:
        config: The `suite.EnvConfig` that describes it.
        engine: "warp", "mjx" or "cpu".
        action_size: The length of an action.
        observation_size: That of the flat observation, or the shape of the pixels, or of each entry of the dictionary.
        dt: The simulated seconds between two actions.
    """

    def __init__(self, config: EnvConfig, options: Options, seed: int, pool_size: int, auto_reset: bool) -> None:
        if unknown := [name for name in config.fields() if name in _NOT_IN_JAX]:
            raise ValueError(f"JAX environments have no {unknown[0]}. Use config.without({unknown[0]!r}), or a batch.")
        is_posed = (config.environment_kwargs or {}).get("legacy_step", True)
        if config.pixels and (config.visualize_reward or not is_posed):
            raise ValueError(
                "In JAX, frames are drawn from the state alone. Leave out visualize_reward and legacy_step."
            )
        if config.float32 and jnp.result_type(float) != np.float32:
            raise ValueError("This config asks for float32, but jax_enable_x64 is on. Leave out one of them.")
        self._options, self._seed, self._auto_reset = options, check_int("seed", seed, 0, SEEDS - 65), auto_reset
        self._build(config, pool_size)
        self._step_limit: int | None = self._starts.example.step_limit

    # Pure functions.

    def reset(self, key: Any) -> State:
        """Returns an initial state from the pool. The key also decides those of the later episodes."""
        self._begin_use()
        return self._jitted_reset(key)

    def step(self, state: State, action: Any) -> State:
        """Applies an action. If the episode ends, you get its last reward and the next one's first observation."""
        self._begin_use()
        if jnp.shape(state.done) or jnp.shape(action) != (self.action_size,):
            raise ValueError(
                f"step takes one environment and an action of shape ({self.action_size},), but the state has the "
                f"batch shape {jnp.shape(state.done)} and the action has the shape {jnp.shape(action)}. For many "
                "environments, use jax.vmap(env.step)."
            )
        return self._jitted_step(state, action)

    def render(self, state: State | list[State], *args: Any, **kwargs: Any) -> Any:
        """Returns a frame for each row, or for each state in a list, as `Physics.render` would with these arguments."""
        if isinstance(state, State):
            return self._painter.frames(state.episode, True, *args, **kwargs)
        return self._painter.frames(_stacked([each.episode for each in state]), True, *args, **kwargs)

    # On the host.

    def start(self, seeds: npt.ArrayLike) -> State:
        """Returns a state for each seed, which begins as `suite.load(..., seed=seed)` does. Call it outside `jit`."""
        seeds = np.asarray(seeds)
        listed = [check_int("A seed", seed, 0, SEEDS - 1) for seed in seeds.ravel().tolist()]
        return self.state_from(self._starts.at_seeds(listed), seeds)

    def state_from(self, starts: Array, seeds: Array) -> State:
        """Takes starts as rows of the `layout`'s numbers, and a seed for each from which its later ones are drawn."""
        self._begin_use()
        words = self._codec.encode(starts).reshape(*seeds.shape, self._codec.size)
        return self._jitted_first_state(words, np.stack([np.zeros_like(seeds), seeds], axis=-1).astype(np.uint32))

    def renew_pool(self, size: int | None = None) -> None:
        """Replaces the pool with new initial states. Functions that are already compiled use the new pool."""
        jax.block_until_ready(jax.live_arrays())  # so that calls which were made before this one see the old pool
        self._starts.renew(self.pool_size if size is None else size)

    def change_physics(self, *, scale: bool = False, **parameters: Any) -> None:
        """Does for every row what a single environment's `change_physics` does. Call it before any reset."""
        self._change(lambda env: env.change_physics(scale=scale, **parameters))

    def randomize_physics(self, *, scale: bool = False, **ranges: Any) -> None:
        """Samples the physics for each initial state, as in a single environment. Call it before any reset."""
        self._change(lambda env: env.randomize_physics(scale=scale, **ranges))

    def variant(
        self,
        *,
        engine: str | None = None,
        step_limit: int | None = None,
        action_repeat: int | None = None,
        auto_reset: bool | None = None,
    ) -> Self:
        """Returns this environment with other settings. The two share their pool."""
        self._begin_use()
        other = copy.copy(self)
        other._configure(engine, step_limit, action_repeat, auto_reset)  # noqa: SLF001
        return other

    def action_spec(self) -> Any:
        spec = self._starts.example.action_spec()
        return spec.replace(minimum=-1, maximum=1) if self.config.scale_actions else spec

    @property
    def step_limit(self) -> int | None:
        """The most of the task's own steps that an episode has, or None."""
        return self._step_limit

    @property
    def action_repeat(self) -> int:
        return self.config.action_repeat

    @property
    def pool_size(self) -> int:
        return self._starts.size

    def __repr__(self) -> str:
        return f"<{self.config.task} in JAX, on the engine {self.engine}>"

    def _build(self, config: EnvConfig, pool_size: int) -> None:
        starts = Starts(config, self._seed, pool_size, self._options.data_fields, self._options.num_threads)
        self._engine = engines.choose(starts, self._options)
        self.config, self._starts, self._is_in_use = config, starts, False
        self._configure()

    def _configure(
        self,
        engine: str | None = None,
        step_limit: int | None = None,
        action_repeat: int | None = None,
        auto_reset: bool | None = None,
    ) -> None:
        if engine is not None:
            self._engine = engines.choose(self._starts, dataclasses.replace(self._options, engine=engine))
        if step_limit is not None:
            self._step_limit = check_int("step_limit", step_limit, 1, _MOST_STEPS)
            self.config = self.config.replace(step_limit=step_limit)
        if action_repeat is not None:
            self.config = self.config.replace(action_repeat=action_repeat)
        if auto_reset is not None:
            self._auto_reset = auto_reset
        self.layout = layout = self._starts.layout
        self.engine, self._codec = self._engine.name, Codec(layout, self._engine.is_exact)
        (self.action_size,) = self.action_spec().shape
        self.dt = self._starts.example.control_timestep() * self.action_repeat
        shapes, columns = {key: slot.shape for key, slot in layout.slots["obs"].items()}, layout.columns["obs"]
        self.observation_size: Any = columns.stop - columns.start if self.config.flat_observation else shapes
        self._painter = Painter(self._starts.example.physics, self._codec, self._starts.num_threads)
        self._stack = FrameStack(self.config)
        if self.config.pixels:
            self.observation_size = self._stack.joined({} if self.config.pixels_only else shapes, self._stack.shape)
        self._jitted_reset = jax.jit(on_any_mesh(self._reset))
        self._jitted_step = jax.jit(on_any_mesh(self._step))
        self._jitted_first_state = jax.jit(on_any_mesh(self._first_state))
        self._restart_if_any_done = batched_call(lambda rows: self._restart_rows(*rows))

    def _change(self, change: Any) -> None:
        if self._is_in_use:
            raise RuntimeError(
                "The physics cannot change once the environment is in use, since what JAX has compiled would keep the "
                "old one. Load the task anew, and change it before the first reset."
            )
        change(env := single(self.config, self._seed))
        changed = env.config
        self._build(self.config.replace(physics=changed.physics, random_physics=changed.random_physics), self.pool_size)

    def _begin_use(self) -> None:
        if jnp.result_type(float) != self._codec.float:
            raise RuntimeError("jax_enable_x64 has changed since this environment was loaded. Load it anew.")
        self._is_in_use = True
        interrupts.defer_in_callbacks()

    def _reset(self, key: Any) -> State:
        draw, *own_key = jax.random.bits(key, (3,), np.uint32)
        return self._first_state(self._draw(draw, jnp.array(True)), jnp.stack(own_key))

    def _draw(self, draws: Any, wanted: Any) -> Any:
        """Returns the words of starts. A device has the whole pool, so that it never waits for the host."""
        codec, starts = self._codec, self._starts
        if self.engine != "cpu":
            first, varied, pool = starts.whole_pool()
            drawn = jnp.asarray(pool, codec.float)[draws % starts.size]
            return jnp.asarray(first, codec.float).at[varied].set(drawn).view(np.uint32)

        def from_pool(words: Array, draws: Array, wanted: Array) -> None:
            words[wanted] = codec.encode(starts.draw(draws[wanted]))

        return on_host(from_pool, codec.result_type(*draws.shape), draws, wanted)

    def _start_in(self, words: Any) -> tuple[Episode, Any]:
        episode, numbers = self._codec.decode(words)
        return episode, self._shown(numbers[..., self._starts.layout.columns["obs"]])

    def _shown(self, flat: Any) -> Any:
        """Returns what is observed of the state."""
        if self.config.pixels and self.config.pixels_only:
            return collections.OrderedDict()
        if self.config.flat_observation:
            return flat
        layout = self._starts.layout
        padded = jnp.pad(flat, [(0, 0)] * (flat.ndim - 1) + [(layout.columns["obs"].start, 0)])
        return collections.OrderedDict(layout.unpack("obs", padded))

    def _frames(self, episodes: Episode, wanted: Any) -> Any:
        camera = self.config.camera_of(self._starts.example)
        return self._painter.frames(episodes, wanted, self.config.height, self.config.width, camera)

    def _first_state(self, words: Any, key: Any) -> State:
        episode, obs = self._start_in(words)
        if self.config.pixels:
            obs = self._stack.joined(obs, self._stack.first(self._frames(episode, True)))
        zero, steps = jnp.zeros(words.shape[:-1], self._codec.float), jnp.zeros(words.shape[:-1], np.int32)
        metrics = dict.fromkeys(self._starts.layout.slots["metrics"], zero)
        info = {**dict.fromkeys(_FLAGS, zero), "discount": zero + 1, "steps": steps, "final_obs": obs}
        return State(**vars(episode), obs=obs, reward=zero, done=zero, metrics=metrics, info=info, steps=steps, key=key)

    def _step(self, state: State, action: Any) -> State:
        if not self.config.pixels:
            return self._restarted(self._repeat(state, action))
        stack = self._stack
        of_state, before = stack.split(state.obs)
        final_of_state, _ = stack.split(state.info["final_obs"])
        ended = self._repeat(state.replace(obs=of_state, info={**state.info, "final_obs": final_of_state}), action)
        after = self._restarted(ended)

        is_new = (ended.done > 0) & self._auto_reset
        last_frame, first_frame = self._frames(_stacked([ended.episode, after.episode]), jnp.stack([True, is_new]))
        final = stack.next(before, last_frame)
        if self._auto_reset:
            shown = select(is_new, stack.first(first_frame), final)
        else:
            shown = final = select(state.done > 0, before, final)
        info = {**after.info, "final_obs": stack.joined(ended.obs, final)}
        return after.replace(obs=stack.joined(after.obs, shown), info=info)

    def _repeat(self, state: State, action: Any) -> State:
        action, zero = jnp.asarray(action, self._codec.float), jnp.zeros((), self._codec.float)
        if self.config.scale_actions:
            spec = self._starts.example.action_spec()
            low, high = within_reach(spec.minimum, spec.maximum)
            action = (low + high) / 2 + (high - low) / 2 * action
        if self._auto_reset and self.action_repeat == 1:
            return self._advance(state, action)

        def go_on(state: State, _: None) -> tuple[State, None]:
            after = self._advance(state, action)
            return select(state.done > 0, state, after.replace(reward=state.reward + after.reward)), None

        state = state.replace(reward=zero, done=zero if self._auto_reset else state.done)
        return jax.lax.scan(go_on, state, length=self.action_repeat)[0]

    def _advance(self, state: State, action: Any) -> State:
        """Takes one of the task's steps. One that fails leaves the row as it was, so that no NaN gets out."""
        is_valid = jnp.isfinite(action).all()
        advance = gradients.forward_mode(self._engine) if self.engine == "mjx" else gradients.refused(self._engine)
        outcome = advance(state.episode, jnp.where(is_valid, action, 0))
        diverged = (outcome.diverged | ~is_valid) & ~outcome.overflow
        failed, steps = diverged | outcome.overflow, state.steps + 1
        out_of_time = steps >= min(self._step_limit or _MOST_STEPS, _MOST_STEPS)
        by_the_rules = rules.outcome(outcome.reward, outcome.final_discount, out_of_time)
        step_type, reward, discount = select(failed, rules.DIVERGED, by_the_rules)
        truncated = ~failed & out_of_time
        terminated = ~failed & ~out_of_time & (step_type == rules.LAST)

        before = state.data, state.task, state.exact, state.obs
        after = outcome.data, outcome.task, outcome.exact, self._shown(outcome.obs)
        data, task, exact, obs = select(failed, before, after)
        metrics = jax.tree.map(lambda value: jnp.where(failed, 0, value), outcome.metrics)
        flags = jnp.stack([truncated, terminated, diverged, outcome.overflow]).astype(self._codec.float)
        info = {**dict(zip(_FLAGS, flags, strict=True)), "discount": discount, "steps": steps, "final_obs": obs}
        return state.replace(
            data=data,
            task=task,
            exact=exact,
            obs=obs,
            reward=reward,
            done=flags.max(),
            steps=steps,
            metrics={**state.metrics, **metrics},
            info={**state.info, **info},
        )

    def _restarted(self, state: State) -> State:
        if not self._auto_reset:
            return state
        going_on = state.episode, state.obs, state.key
        if self.engine == "cpu":
            episode, obs, key = self._restart_if_any_done((going_on, state.done > 0))
        else:
            episode, obs, key = self._restart(going_on, state.done > 0)
        return state.replace(**vars(episode), obs=obs, key=key, steps=jnp.where(state.done > 0, 0, state.steps))

    def _restart(self, going_on: _Row, done: Any) -> _Row:
        bits = jax.random.bits(jax.random.wrap_key_data(going_on[-1], impl="threefry2x32"), (3,), np.uint32)
        return select(done, (*self._start_in(self._draw(bits[0], done)), bits[1:]), going_on)

    def _restart_rows(self, going_on: _Row, done: Any) -> _Row:
        """Of all rows together, so that the host is asked only in a step that ends some."""
        return jax.lax.cond(done.any(), jax.vmap(self._restart), lambda going_on, _: going_on, going_on, done)


def _stacked(episodes: list[Episode]) -> Episode:
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *episodes)
