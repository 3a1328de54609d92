"""The one description of an environment, from which every part of the package builds it."""

import dataclasses
import functools
import inspect
import json
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from mj_control import batch
from mj_control.batch import building
from mj_control.mujoco.edits import parameters
from mj_control.mujoco.edits.layers import NO_EDITS
from mj_control.mujoco.edits.patch import NO_PATCH
from mj_control.mujoco.edits.planning import Plan
from mj_control.rl import wrapping
from mj_control.rl.control import Environment
from mj_control.rl.interfaces import ChangeRequest, Env
from mj_control.suite import base, config_fields, registry, wrappers
from mj_control.suite.base import Kwargs, Seed
from mj_control.suite.config_fields import CHECKS, NO_LIMIT, calls_in
from mj_control.utils import json_files, validation

VERSION = 1

# These put a task under a condition, which reports keep apart from the standard one.
CONDITIONS = ("distractions", "physics", "random_physics", "action_delay", "observation_noise", "pushes")
_OF_PRESENTATION = ("flat_observation", "on_divergence")  # among the environment_kwargs
_OF_WRAPPERS = (
    *("pushes", "distractions", "action_repeat", "action_delay", "observation_noise", "pixels"),
    *wrappers.formatting.OPTIONS,
)
_PHYSICS = {"physics": False, "random_physics": True}  # whether the numbers are ranges


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class EnvConfig:
    """Everything about an environment but its seed. With the defaults, that is dm_control's own.

    Attributes:
        task: Such as "walker-walk". None leaves it open, as for a condition that several tasks are tested under.
        task_kwargs: For the task's factory, such as `time_limit`.
        environment_kwargs: For `rl.control.Environment`, such as `on_divergence`.
        visualize_reward: Whether colours brighten with the reward.
        step_limit: The most environment steps in an episode, in place of the task's own number. -1 is no limit.
        action_repeat: For how many steps each action is held. Their rewards are summed.
        scale_actions: Whether actions are from -1 to 1, and are mapped onto the task's own bounds.
        flat_observation: Whether the state is one vector, in dm_control's order, under the key "observations".
        float32: Whether observations and actions are float32.
        as_gymnasium: Whether observations are as Gymnasium shows them: keys are sorted, single numbers have shape (1,),
            and a flat observation is the array itself.
        pixels: Whether the last `frame_stack` frames of `height` by `width` are observed, as "pixels".
        pixels_only: Whether they then replace the state.
        channels_first: Whether their shape is (3 * frame_stack, height, width), or has the channels last.
        camera_id: For the frames, and for the distractions to move. By default 0, and for the quadruped 2.
        distractions: A name such as "easy-dynamic", a strength, or whatever else `wrappers.Distractions.of` takes.
        physics: The keywords of `change_physics`, or a list of them for several calls.
        random_physics: The same for `randomize_physics`.
        action_delay: By how many actions each is late. An episode begins with zeros.
        observation_noise: The standard deviation of Gaussian noise on each number of the observed state.
        pushes: The fields of `wrappers.pushes.Pushes`, such as {"body": "torso", "rate": 1, "force": 50}.
    """

    task: Any = None
    task_kwargs: Kwargs = None
    environment_kwargs: Kwargs = None
    visualize_reward: bool = False
    _: dataclasses.KW_ONLY
    step_limit: int | None = None
    action_repeat: int = 1
    scale_actions: bool = False
    flat_observation: bool = False
    float32: bool = False
    as_gymnasium: bool = False
    pixels: bool = False
    pixels_only: bool = True
    height: int = 84
    width: int = 84
    frame_stack: int = 3
    channels_first: bool = True
    camera_id: Any = None
    distractions: Any = None
    physics: Any = None
    random_physics: Any = None
    action_delay: int = 0
    observation_noise: float = 0.0
    pushes: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        self._set(self.fields())
        self._require_consistent()

    # As data.

    def fields(self) -> dict[str, Any]:
        """Returns those that are not at their defaults."""
        return {name: value for name, value in vars(self).items() if not _is_default(name, value)}

    def replace(self, **changes: Any) -> "EnvConfig":
        """Returns a config with these fields changed."""
        other = _unchecked(vars(self))
        other._set(changes)  # noqa: SLF001
        return other

    def without(self, *names: str) -> "EnvConfig":
        """Returns a config with these fields at their defaults."""
        return _unchecked({name: value for name, value in vars(self).items() if name not in names})

    def presentation(self) -> "EnvConfig":
        """Returns the standard task, with its observations and actions in this config's form."""
        kept = {key: value for key, value in (self.environment_kwargs or {}).items() if key in _OF_PRESENTATION}
        return self.without(*CONDITIONS, "task_kwargs", "step_limit").replace(environment_kwargs=kept)

    def to_dict(self) -> dict[str, Any]:
        """Returns the version and the fields that are not at their defaults, in JSON's types."""
        return {"version": VERSION, **config_fields.as_json(self.fields())}

    def to_json(self) -> str:
        try:
            return json.dumps(self.to_dict())
        except TypeError as error:
            raise ValueError(f"The task's arguments are stored as JSON, and these cannot be: {error}.") from None

    @classmethod
    def from_dict(cls, fields: Any) -> "EnvConfig":
        return cls(**given_fields(fields))

    @classmethod
    def from_json(cls, text: str) -> "EnvConfig":
        return cls.from_dict(json_files.parse(text, "The config"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnvConfig) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        fields = config_fields.as_json(self.fields())
        return f"EnvConfig({', '.join(f'{name}={value!r}' for name, value in fields.items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        """The task need not be registered where this is unpickled."""
        arguments = {name: dict(value) for name, value in self.fields().items() if name.endswith("_kwargs")}
        return unpickled, (self.to_dict() | arguments,)

    # Loading.

    def load(self, seed: Seed = None) -> Any:
        """Returns the environment."""
        self._require_consistent()
        return self.wrap(self.load_bare(seed))

    def load_batch(self, num_envs: int, seed: int | None = None, num_threads: int | None = None) -> Any:
        """Returns a batch whose row i is `load(seed + i)`."""
        self._require_consistent()
        return self.wrap(self.load_bare_batch(num_envs, seed, num_threads))

    def load_mixed(
        self, tasks: Iterable[Any], envs_per_task: int = 1, seed: int | None = None, num_threads: int | None = None
    ) -> Any:
        """Returns what `suite.load_mixed` does, with every task as this config describes."""
        if isinstance(tasks, str | set | frozenset):
            raise TypeError(f"load_mixed takes a list of tasks, whose order is that of the rows, not {tasks!r}.")
        self._require_consistent()
        return self.wrap(
            building.build_mixed([self.replace(task=task) for task in tasks], envs_per_task, seed, num_threads)
        )

    def load_bare(self, seed: Seed = None, plans: list[Plan] | None = None) -> Any:
        """Returns the task with its physics and step limit, but no wrappers. The rows of a batch share `plans`."""
        factory = self.factory
        env = factory(**self._arguments(seed))
        env.task.visualize_reward = self.visualize_reward
        *around, bare = wrapping.layers(env)
        if isinstance(bare, Environment):
            origin = {"seed": int(seed) if isinstance(seed, numbers.Integral) else None, "step_limit": bare.step_limit}
            bare.set_origin(config=self.without(*_OF_WRAPPERS), wrappers=len(around), **origin)
            if not registry.is_built_in(factory):
                bare.finish_building()
                if self.takes_seed:  # which a user's factory may use for anything
                    bare.set_origin(rebuild=self.rebuild)
        if self.step_limit is not None:
            bare.step_limit = None if self.step_limit == NO_LIMIT else self.step_limit
        plans = [] if plans is None else plans
        for number, request in enumerate(self._requests("physics") + self._requests("random_physics")):
            if number == len(plans):
                plans.append(bare.plan_change(request))
            bare.physics.apply_change(plans[number])
        return env

    def rebuild(self, seed: int) -> Environment:
        """Returns what the task's factory builds at a seed, for a seeded reset to go back to."""
        return base.rebuilt(self.factory, self._arguments(None), seed)

    def load_bare_batch(self, num_envs: int, seed: int | None = None, num_threads: int | None = None) -> Any:
        make_env = functools.partial(self.load_bare, plans=[])
        return batch.build(make_env, num_envs, seed, num_threads, seed_reaches_only_task=self.is_built_in)

    def wrap(self, env: Env) -> Any:
        """Puts the wrappers that this config calls for around a bare environment or batch."""
        env = self.wrap_scene(env)
        if self.action_repeat > 1:
            env = wrappers.action_repeat.Wrapper(env, self.action_repeat)
        if self.action_delay:
            env = wrappers.action_delay.Wrapper(env, self.action_delay)
        if self.observation_noise:
            env = wrappers.observation_noise.Wrapper(env, self.observation_noise)
        if self.pixels:
            view = {"height": self.height, "width": self.width, "camera_id": self.camera_of(env)}
            env = wrappers.pixels.Wrapper(env, self.pixels_only, view)
            env = wrappers.frame_stack.Wrapper(env, self.frame_stack, self.channels_first)
        form = {name: getattr(self, name) for name in wrappers.formatting.OPTIONS}
        return wrappers.formatting.Wrapper(env, **form) if any(form.values()) else env

    def wrap_scene(self, env: Env) -> Any:
        """Puts on only the innermost ones, which act at each of the task's own steps and show in a film."""
        if self.pushes:
            env = wrappers.pushes.Wrapper(env, **self.pushes)
        return self.distractions.wrap(env, self.camera_of(env), self.action_repeat) if self.distractions else env

    def camera_of(self, env: Env) -> Any:
        return wrappers.pixels.default_camera(env) if self.camera_id is None else self.camera_id

    @property
    def required_task(self) -> str:
        if self.task is None:
            raise ValueError("This config names no task. Give it one, as in config.replace(task='walker-walk').")
        return self.task

    @property
    def factory(self) -> Any:
        return registry.find_factory(*registry.parse_task(self.required_task))

    @property
    def is_built_in(self) -> bool:
        return registry.is_built_in(self.factory)

    @property
    def takes_seed(self) -> bool:
        return "random" in inspect.signature(self.factory).parameters

    def updated_from(self, env: Environment) -> "EnvConfig":
        """Returns this config with what has since been changed in a bare environment that it gave."""
        changes: dict[str, Any] = {"visualize_reward": getattr(env.task, "visualize_reward", False)}
        own_limit = env.state_tracker.initial.step_limit
        if env.step_limit != (self.step_limit or own_limit):
            changes["step_limit"] = None if env.step_limit == own_limit else env.step_limit or NO_LIMIT
        edits = getattr(env.physics, "model_edits", NO_EDITS)
        for name, present in (("physics", edits.changes), ("random_physics", edits.ranges)):
            if present != self._edits(name, env.physics):
                changes[name] = parameters.as_keywords(env.physics.model, present)
        return self.replace(**changes)

    def _arguments(self, seed: Seed) -> dict[str, Any]:
        arguments = dict(self.task_kwargs or {})
        if seed is not None:
            arguments["random"] = seed
        if self.environment_kwargs:
            arguments["environment_kwargs"] = dict(self.environment_kwargs)
        validation.check_keywords(f"keyword in the task_kwargs of {self.task}:", arguments, self.factory)
        return arguments

    def _requests(self, name: str) -> list[ChangeRequest]:
        calls = map(dict, calls_in(getattr(self, name)))
        return [ChangeRequest(call, call.pop("scale", False), _PHYSICS[name]) for call in calls]

    def _edits(self, name: str, physics: Any) -> tuple[parameters.Edit, ...]:
        edits = NO_EDITS
        for request in self._requests(name):
            edits = Plan(parameters.parse(physics.model, request), request.are_ranges, NO_PATCH).added_to(
                edits, physics.model
            )
        return edits.changes + edits.ranges

    def _set(self, fields: Mapping[str, Any]) -> None:
        vars(self).update({name: _checked(name, value) for name, value in fields.items()})

    def _require_consistent(self) -> None:
        if self.flat_observation and self.pixels and not self.pixels_only:
            raise ValueError("Pixels and the state cannot be one array. Leave out flat_observation, or pixels_only.")
        if self.observation_noise and self.pixels and self.pixels_only:
            raise ValueError("observation_noise is added to the state, and this config observes only pixels.")

    def _key(self) -> str:
        """The order of keywords counts only where it is that of changes to the physics."""
        fields = self.to_dict()
        ordered = [fields.pop(name, None) for name in _PHYSICS]
        return json.dumps(ordered) + json.dumps(fields, sort_keys=True, default=lambda value: f"<{id(value)}>")


_DEFAULTS = {field.name: field.default for field in dataclasses.fields(EnvConfig)}


def given_fields(config: Any) -> dict[str, Any]:
    """Returns, checked, the fields that a mapping names, or those of an EnvConfig that are not at their defaults."""
    if isinstance(config, EnvConfig):
        return config.fields()
    if not isinstance(config, Mapping):
        raise ValueError(f'A config is a mapping, such as {{"action_delay": 1}}, but this is {config!r}.')
    fields = json_files.without_repeats([(str(key).strip().lower(), value) for key, value in config.items()])
    if validation.check_int("version", fields.pop("version", VERSION), 1) > VERSION:
        raise ValueError("This config has a later version of the format: upgrade mj_control to read it.")
    return {name: _checked(name, value) for name, value in fields.items()}


def split_seed(task_kwargs: Kwargs, seed: Any) -> tuple[dict[str, Any], Any]:
    """Returns a task's arguments without `random`, which no config holds, and the seed that either gives."""
    arguments = dict(task_kwargs or {})
    random = arguments.pop("random", None)
    if seed is not None and random is not None:
        raise ValueError("Give seed or task_kwargs['random'], not both.")
    return arguments, random if seed is None else seed


def _checked(name: str, value: Any) -> Any:
    if name not in CHECKS:
        raise ValueError(validation.unknown("field of a config", name, CHECKS))
    return None if value is None and _DEFAULTS[name] is None else CHECKS[name](name, value)


def _is_default(name: str, value: Any) -> bool:
    return type(value) is type(_DEFAULTS[name]) and value == _DEFAULTS[name]


def _unchecked(fields: Mapping[str, Any]) -> EnvConfig:
    config = object.__new__(EnvConfig)
    vars(config).update(_DEFAULTS, **fields)
    return config


def unpickled(fields: dict[str, Any]) -> EnvConfig:
    return _unchecked({"task": fields.pop("task", None), **given_fields(fields)})
