"""The records that described an environment before `EnvConfig`, as pickles name them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mj_control import suite
from mj_control.rl import wrapping
from mj_control.suite import config
from mj_control.suite.wrappers import formatting

_USUAL_STEP_LIMIT = 1000


class Origin(NamedTuple):
    name: str | None
    seed: int | None
    rebuild: Any


def origin_fields(name: str | None, seed: int | None, rebuild: Any) -> dict[str, Any]:
    """Returns the fields of `AsBuilt`. The task's arguments were not kept, so the config has none."""
    limit = None if str(name).startswith("lqr-") else _USUAL_STEP_LIMIT
    return {"config": name and config.unpickled({"task": name}), "seed": seed, "step_limit": limit, "rebuild": rebuild}


def _rebuilt(domain_name: str, task_name: str, arguments: Mapping[str, Any], seed: int) -> Any:
    return wrapping.unwrapped(suite.base.rebuilt(suite.find_factory(domain_name, task_name), arguments, seed))


class _Attributes:
    """Only holds what was pickled."""


Options = Translator = _UsersSpec = _Attributes


def gym_environment(state: dict[str, Any]) -> dict[str, Any]:
    """Returns the attributes of a single or vector environment. Its observations keep their order and shapes."""
    options, _ = vars(state.pop("options")), state.pop("_translator")
    form = {name: options[name] for name in ("scale_actions", "flat_observation", "float32")}
    state["presented"] = formatting.Wrapper(state.pop("dm_env"), **form, as_gymnasium=options["flat_observation"])
    camera = 0 if options["camera_id"] is None else options["camera_id"]
    state["_view"] = {"height": options["render_height"], "width": options["render_width"], "camera_id": camera}
    spec = state.pop("spec", None)
    return state | {"_spec": None if isinstance(spec, _Attributes) else spec}


def sweep_plan(distractions: dict[str, Any] | None, settings: dict[str, Any]) -> dict[str, Any]:
    """Returns the plan of a run that an earlier release left waiting in Slurm's queue."""
    shown: Any = distractions or {"training": None, "evaluation": [None], "videos": None, "colors": None}
    view = {"pixels": settings["observation"] == "pixels", **{key: settings[key] for key in ("task", "action_repeat")}}
    training, *evaluation = (view | {"distractions": each} for each in (shown["training"], *shown["evaluation"]))
    return shown | {"training": training, "evaluation": evaluation}
