"""How far each engine is from MuJoCo, one control step from the same state. Name tasks to measure only those.

The states are 64 from 8 true episodes of random actions. For MJX in float64, those in which it finds MuJoCo's contacts
at every substep are also counted apart.
"""

import importlib.metadata
import os
import sys

# Nearly all the time goes to compiling, and these two halve that.
if importlib.metadata.version("jaxlib").startswith("0.10."):  # later ones abort on this flag
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
os.environ.setdefault("PJRT_NPROC", "4")  # see "Troubleshooting" in docs/jax.md

import jax
import mujoco
import numpy as np
import timing

import mj_control.jax
from mj_control import suite
from mj_control.jax.engines.device import for_device, mjx, with_fields
from mj_control.mujoco.fields import write_field
from mj_control.mujoco.source import shared_textures

SAME = 1e-11  # for a contact's distance, place and axes


def described(geoms: np.ndarray, *columns: np.ndarray) -> np.ndarray:
    """Returns a row for each contact, in an order that does not depend on the engine."""
    table = np.column_stack(
        [geoms, *(np.reshape(each, (len(geoms), np.prod(each.shape[1:], dtype=int))) for each in columns)]
    )
    return table[np.lexsort(table.round(6).T[::-1])]


def finds_the_same_contacts(task: tuple[str, str], errors: mj_control.jax.Errors) -> np.ndarray:
    """Takes each step in MuJoCo, and asks MJX for the contacts before each substep."""
    with shared_textures():
        env = suite.load(*task, seed=0)
    model, data = env.physics.model.ptr, env.physics.data.ptr
    shared = mjx.put_model(for_device(model), impl="jax")
    blank = mjx.make_data(shared, impl="jax")

    @jax.jit
    def contacts(own_fields: dict[str, np.ndarray], qpos: np.ndarray) -> mjx.Contact:
        own = with_fields(shared, own_fields)
        return mjx.collision(own, mjx.kinematics(own, blank.replace(qpos=qpos)))._impl.contact

    same = np.ones(len(errors.actions), bool)
    for row, action in enumerate(errors.actions):
        own_fields = {name: values[row] for name, values in errors.states.model.arrays.items()}
        for name, values in own_fields.items():
            write_field(model, name, values)
        for name, values in errors.states.data.arrays.items():
            write_field(data, name, values[row])
        data.ctrl = action
        for _ in range(env.loop_settings().n_sub_steps):
            found = jax.device_get(contacts(own_fields, data.qpos.copy()))
            mujoco.mj_step1(model, data)
            tables = [
                described(each.geom, each.dist, each.pos, each.frame)
                for each in (
                    jax.tree.map(lambda a, found=found: a[found.dist < found.includemargin], found),
                    data.contact,
                )
            ]
            same[row] &= tables[0].shape == tables[1].shape and np.allclose(*tables, rtol=0, atol=SAME)
            mujoco.mj_step(model, data)
    return same


def measure(task: tuple[str, str], engine: str) -> mj_control.jax.Errors | None:
    try:
        return mj_control.jax.step_errors(mj_control.jax.load(*task, engine=engine, pool_size=1))
    except mj_control.jax.EngineError:
        return None


def short(error: float) -> str:
    return f"{error:.0e}".replace("e-0", "e-").replace("0e+00", "0").replace("e+00", "e0")


def cells(errors: mj_control.jax.Errors | None) -> list[str]:
    if errors is None:
        return ["refused", ""]
    return [f"{short(np.median(each))}, {short(each.max())}" for each in (errors.observation, errors.reward)]


def main(tasks: list[tuple[str, str]]) -> None:
    timing.print_machine()
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}. Each cell has the median error and the largest.\n")
    titles = [f"{engine}: {what}" for engine in ("Warp", "MJX", "MJX, float64") for what in ("observation", "reward")]
    timing.print_header("Task", *titles, "States with the same contacts", "Their largest error")
    for task in tasks:
        row = [*cells(measure(task, "warp")), *cells(measure(task, "mjx"))]
        jax.clear_caches()  # or JAX would keep MJX's constants in float32
        with jax.enable_x64(True):
            errors = measure(task, "mjx")
            if errors:
                same = finds_the_same_contacts(task, errors)
                largest = np.maximum(errors.observation, errors.reward)[same].max(initial=0)
                row += [*cells(errors), f"{same.sum()}", short(largest) if same.any() else ""]
            else:
                row += [*cells(None), "", ""]
        timing.print_row("-".join(task), *row)
        jax.clear_caches()


if __name__ == "__main__":
    main([suite.parse_task(name) for name in sys.argv[1:]] or list(suite.ALL_TASKS))
