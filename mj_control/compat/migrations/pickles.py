"""Environments and batches as earlier releases pickled them, with every inner object under the name that it had.

`compat.moved` leads those names here. An inner object becomes a `_Holder` of its attributes. An environment or a batch
reads its holders, and takes up today's form.
"""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mj_control import suite
from mj_control.batch import BatchEnvironment, MixedEnvironment
from mj_control.batch.looped import LoopedBackend
from mj_control.batch.multi_task_backends import JoinedBatches, JoinedSingles
from mj_control.batch.threaded.backend import Checks, ThreadedBackend
from mj_control.batch.threaded.physics import blank_like
from mj_control.compat.migrations import snapshots
from mj_control.mujoco.fields import lags
from mj_control.mujoco.state import SimulationState
from mj_control.rl.attributes import Attributes, is_saved
from mj_control.rl.control import Environment
from mj_control.rl.interfaces import Record, is_foreign, with_defaults
from mj_control.rl.snapshot import EpisodeState
from mj_control.rl.tracking import InitialState
from mj_control.suite import config
from mj_control.suite.wrappers import formatting
from mj_control.utils import frozen, migrating, serialization
from mj_control.utils.frozen import Links

__path__: list[str] = []  # it also stands for packages, whose modules Python looks for only if there is this

_USUAL_STEP_LIMIT = 1000
_SETTINGS = ("_n_sub_steps", "_step_limit", "_flat_observation", "_ends_on_divergence")
_PROGRESS = ("_step_count", "_reset_next_step", "diverged")
_DERIVED = ("_watches_steps", "_watch", "_compiled", "_plain_steps", "_compiles_after", "_at_other_seeds")


class _Holder:
    """Only holds what was pickled, and the arguments that it was to be made with."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments


Account = AsBuilt = Options = Translator = _UsersSpec = SharedPhysics = Stepper = _Holder
Simulations = RowTasks = Watched = Rows = RowEditor = RowPoser = CheckedHooks = RowByRowHooks = _assemble = _Holder


class Origin(NamedTuple):
    name: str | None
    seed: int | None
    rebuild: Any


def _rebuilt(domain_name: str, task_name: str, arguments: Mapping[str, Any], seed: int) -> Any:
    return suite.base.rebuilt(suite.find_factory(domain_name, task_name), arguments, seed)


# Single environments and their wrappers.


def single_environment(env: Environment, old: Record) -> Record:
    """Returns what `Environment.__getstate__` would."""
    task, physics = old.pop("_task"), old.pop("_physics")
    owners = {"task": task} if is_foreign(physics) else {"task": task, "physics": physics}
    parts = with_defaults(physics).linked_parts()
    stored = Attributes(owners, Links({"physics": physics, **parts.objects}, parts.arrays))
    if "account" in old:
        account = old.pop("account")
        built, written = account.as_built, account.written
        initial, origin = InitialState(built.values, built.arguments), built.origin
    else:  # The first release kept only the task's serializable values as they were built.
        written = frozenset(f"task.{name}" for name in old.pop("_stored_by_starts"))
        values = {label: value for label, value in stored.read().items() if label not in written}
        values |= {f"task.{name}": serialization.thaw(value) for name, value in old.pop("_built_with").items()}
        name, seed = old.pop("_loaded_as", (None, None))
        initial, origin = InitialState.of(stored, values), Origin(name, seed, old.pop("_rebuild", None))

    # The task's arguments were not kept, so the config has none.
    initial.config = origin.name and config.unpickled({"task": origin.name})
    initial.step_limit = None if str(origin.name).startswith("lqr-") else _USUAL_STEP_LIMIT
    initial.seed, initial.rebuild = origin.seed, origin.rebuild
    settings, progress = ([old.pop(name) for name in names] for names in (_SETTINGS, _PROGRESS))
    tied, others = old.pop("_tied", None), {name: value for name, value in old.items() if name not in _DERIVED}
    present = stored.read()
    if type(env) is not Environment:
        present |= {f"env.{name}": value for name, value in others.items() if is_saved(env, name)}
    assigned = snapshots.assigned_by_user(stored.freeze(present, borrow=True), written, initial.values)
    return {
        "version": migrating.PICKLE_VERSION,
        "task": task,
        "physics": physics,
        "settings": settings,
        "progress": progress,
        "initial": initial.as_record(),
        "assignments": (written, {label: present[label] for label in assigned}),
        "tied": tied,
        "others": others,
    }


def action_scale(old: Record) -> Record:
    return old | {"_inner_minimum": old["_inner_spec"].minimum}


def gym_environment(state: dict[str, Any]) -> dict[str, Any]:
    """Returns the attributes of a single or vector environment. Its observations keep their order and shapes."""
    options, _ = vars(state.pop("options")), state.pop("_translator")
    form = {name: options[name] for name in ("scale_actions", "flat_observation", "float32")}
    state["presented"] = formatting.Wrapper(state.pop("dm_env"), **form, as_gymnasium=options["flat_observation"])
    camera = 0 if options["camera_id"] is None else options["camera_id"]
    state["_view"] = {"height": options["render_height"], "width": options["render_width"], "camera_id": camera}
    spec = state.pop("spec", None)
    return state | {"_spec": None if isinstance(spec, _Holder) else spec}


# Batches. Each class turns its instance into one of today's.


class LoopedEnvironment:
    def __setstate__(self, old: Record) -> None:
        example = old.get("_example") or copy.deepcopy(old["envs"][0])
        backend = LoopedBackend(old["envs"], example, old["num_threads"], old.get("why_looped", "it was pickled so."))
        backend.observations = old["_observations"]
        _become(self, BatchEnvironment, backend, old)


class MixedSingles:
    def __setstate__(self, old: Record) -> None:
        backend = JoinedSingles(old["parts"], old["observation_mask"].sum(axis=1).tolist(), old["num_threads"])
        backend.observations = old["_observations"]
        _become(self, MixedEnvironment, backend, old)


class MixedBatches:
    def __setstate__(self, old: Record) -> None:
        _become(self, MixedEnvironment, JoinedBatches(old["parts"], old["num_threads"]), old)


class VectorizedEnvironment:
    def __setstate__(self, old: Record) -> None:
        is_first_release = "_editor" in old
        prototype = old["_prototype" if is_first_release else "prototype"]
        simulations = old["physics"].arguments[1]["simulations"]
        row_of = _row_of_first_release if is_first_release else _row
        state = {
            "prototype": prototype,
            "task": old["task"],
            "physics": blank_like(type(prototype.physics)),
            "common": [] if is_first_release else old["_tasks"]._common,  # noqa: SLF001
            "num_threads": old["num_threads"],
            "checks": Checks.needed_by(prototype, starts_with_our_code=False),
            "kept": list(simulations.outputs),
            "shared": prototype.physics.model_watcher.record(),
            "rows": [row_of(old, simulations, row) for row in range(old["num_envs"])],
        }
        backend = object.__new__(ThreadedBackend)
        backend.__setstate__(state)
        _become(self, BatchEnvironment, backend, old)


def _become(envs: Any, cls: type[BatchEnvironment], backend: Any, old: Record) -> None:
    envs.__class__ = cls
    state = {"version": migrating.PICKLE_VERSION, "backend": backend, "seed": old["seed"], "tasks": old.get("tasks")}
    state |= {"started": old["_started"], "outcome": (old["_step_type"], old["_reward"], old["_discount"])}
    envs.__setstate__(state | {"diverged": old["_diverged"]})


def _row(old: Record, simulations: _Holder, row: int) -> EpisodeState:
    prototype: Environment = old["prototype"]
    tasks, engine = vars(old["_tasks"]), vars(simulations)
    written, restored = tasks["written"][row], tasks["_restored"][row]
    values = frozen.thaw(restored) if restored else Attributes({"task": tasks["_tasks"][row]}).read(written)
    for label, value in Attributes({"task": old["task"]}).read().items():
        if label not in vars(tasks["watched"])["_own"]:  # the user's edit had yet to reach the rows
            values[label] = value[row] if label in tasks["_columns"] else value
    values |= Attributes({"physics": prototype.physics}).read()

    legacy_step, whole_data = prototype.physics.legacy_step, engine["whole_data"].get(row)
    lagging = {k: v[row] for k, v in engine["outputs"].items() if v.ndim > 1 and lags(k, legacy_step)}
    simulation = SimulationState(
        engine["_engine"][row], lagging, whole_data, _fields(engine, row), engine["edits"][row]
    )
    return EpisodeState(simulation, prototype.stored().freeze(values), written, _steps(old, row))


def _row_of_first_release(old: Record, simulations: _Holder, row: int) -> EpisodeState:
    engine = vars(simulations)
    task = vars(old["task"]) | {name: values[row] for name, values in vars(old["_tasks"])["_by_row"].items()}
    record = {
        "physics": {
            "state": engine["_engine"][row],
            "lagging": {name: values[row] for name, values in engine["outputs"].items() if values.ndim > 1},
            "fields": _fields(engine, row),
            "ledger": engine["ledgers"][row],
        },
        "task": {name: serialization.freeze(value) for name, value in task.items() if name != "_visualize_reward"},
    }
    return snapshots.rows_of_format_1([record | {"step_count": _steps(old, row), "ended": False, "diverged": False}])[0]


def _fields(engine: Record, row: int) -> Record:
    return {name: np.array(values[row]) for name, values in engine["varying"].items()}


def _steps(old: Record, row: int) -> int:
    return int(old["_clock"] - old["_started_at"][row])
