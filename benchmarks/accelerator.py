"""Steps a second in JAX, on whatever device is present.

Each engine is set against the bare `mjx.step` loop on the same model, from the same states and with the same actions.
MuJoCo Playground's task of the same name stands beside them if that is installed, on the faster of its two engines.
All take short turns in one `scan` each, ours also in a Python loop, and the medians are given.
"""

import argparse
import functools
import importlib.util
import os
import statistics
import sys
from collections.abc import Callable
from typing import Any

import jax
import mujoco
import numpy as np
import timing

import mj_control.jax
from mj_control import suite
from mj_control.batch.threaded.backend import STEPS_BEFORE_COMPILING
from mj_control.jax.engines.device import mjx, with_fields

TASKS = ("cartpole-swingup", "cheetah-run", "reacher-easy", "walker-walk")
TURNS, STEPS, SETTLING_STEPS = 9, 40, 100
Job = Callable[[], object]


def rollout(step: Callable[[Any, Any], Any], seen: Callable[[Any], Any], first: Any, actions: Any) -> Job:
    """Returns a compiled job that plays the actions. What is `seen` is kept, so that it has to be computed."""

    def body(state: Any, action: Any) -> tuple[Any, Any]:
        state = jax.vmap(step)(state, action)
        return state, seen(state)

    play = jax.jit(lambda state, actions: jax.lax.scan(body, state, actions)[1])
    jax.block_until_ready(play(first, actions))
    return lambda: jax.block_until_ready(play(first, actions))


def python_loop(step: Callable[[Any, Any], Any], first: Any, actions: Any) -> Job:
    """Returns a job that calls a compiled step for each action, as an agent outside JAX does."""
    step, actions = jax.jit(jax.vmap(step)), list(actions)
    jax.block_until_ready(step(step(first, actions[0]), actions[1]))
    return lambda: jax.block_until_ready(functools.reduce(step, actions, first))


def obs_and_reward(state: Any) -> Any:
    return state.obs, state.reward


def bare(env: mj_control.jax.Environment, state: mj_control.jax.State, actions: Any) -> Job:
    engine = env._engine
    if env.engine == "warp":
        room = {"naconmax": actions.shape[1] * engine.max_contacts, "njmax": engine.max_constraints}
        blank = mjx.make_data(engine._host_model, impl="warp", **room)
    else:
        blank = engine._blank

    def step(data: mjx.Data, action: Any) -> mjx.Data:
        with jax.default_matmul_precision("highest"):
            substep = lambda data, _: (mjx.step(engine._model, data), None)  # noqa: E731
            return jax.lax.scan(substep, data.replace(ctrl=action), length=engine._substeps)[0]

    first = jax.vmap(functools.partial(with_fields, blank))(state.data.arrays)
    return rollout(step, lambda data: data.qpos, first, actions)


def playground(name: str, impl: str, actions: Any) -> tuple[Job, Any]:
    from mujoco_playground import registry

    rows = actions.shape[1]
    title = name.title().replace("-", "")
    per_row = registry.get_default_config(title).naconmax / 2048  # its figure is for the 2,048 rows that it trains on
    env = registry.load(title, config_overrides={"impl": impl, "naconmax": int(per_row * rows)})
    if impl == "warp":  # which would be slowed by printing, at each step, that its solver was cut short
        env._mjx_model = env.mjx_model.tree_replace({"opt._impl.warn_overflow": 0})
    state, step = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.key(0), rows)), jax.jit(jax.vmap(env.step))
    for index in range(SETTLING_STEPS):
        state = step(state, actions[index % STEPS])
    return rollout(env.step, obs_and_reward, state, actions), env


def changes(task: tuple[str, str], ours: mj_control.jax.Environment, theirs: Any) -> str:
    def facts(model: Any, dt: float, observed: int) -> dict[str, object]:
        return {
            "solver iterations": model.opt.iterations,
            "line search": model.opt.ls_iterations,
            "integrator": mujoco.mjtIntegrator(model.opt.integrator).name.removeprefix("mjINT_"),
            "substeps": round(dt / model.opt.timestep),
            "observations": observed,
        }

    true = facts(suite.load(*task).physics.model, ours.dt, ours.observation_size)
    changed = facts(theirs.mj_model, theirs.dt, theirs.observation_size)
    return "; ".join(f"{name} {changed[name]} for {value}" for name, value in true.items() if changed[name] != value)


def measure(name: str, rows: int, engines: list[str], peers: list[str]) -> tuple[dict[str, list[float]], str]:
    """Returns the seconds of each job in each turn, and what Playground changes."""
    task = suite.parse_task(name)
    exact = mj_control.jax.load(*task, engine="cpu", pool_size=256)
    actions = np.random.default_rng(0).uniform(-1, 1, (STEPS, rows, exact.action_size)).astype(np.float32)
    state, step = jax.vmap(exact.reset)(jax.random.split(jax.random.key(0), rows)), jax.jit(jax.vmap(exact.step))
    for index in range(SETTLING_STEPS):  # so that what falls has landed
        state = step(state, actions[index % STEPS])

    jobs, changed, actions = {}, "", jax.device_put(actions)
    for engine in engines:
        env = exact.variant(engine=engine)
        own = state if engine == "cpu" else state.replace(exact=state.exact[:, :0])
        jobs[engine] = rollout(env.step, obs_and_reward, own, actions)
        jobs[f"looped {engine}"] = python_loop(env.step, own, actions)
        if engine == "cpu":
            for _ in range(STEPS_BEFORE_COMPILING // STEPS):  # as in all of training but its first second
                jobs[engine]()
        else:
            jobs[f"bare {engine}"] = bare(env, own, actions)
    for impl in peers:
        try:
            jobs[f"Playground {impl}"], theirs = playground(name, impl, actions)
        except OverflowError as error:  # as its cheetah does on Warp
            print(f"Playground's {name} does not run on {impl}: {error}", file=sys.stderr)
        else:
            changed = changes(task, exact, theirs)
    turns = [{label: timing.seconds(job) for label, job in jobs.items()} for _ in range(TURNS)]
    return {label: [turn[label] for turn in turns] for label in jobs}, changed


def ratio(slower: list[float], faster: list[float]) -> float:
    return statistics.median(a / b for a, b in zip(slower, faster, strict=True))


def print_table(tasks: list[str], rows: int, engines: list[str], peers: list[str]) -> None:
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, {rows} rows\n")
    titles = [f"{engine} (steps/s)" for engine in engines]
    titles += [f"{engine}, in a Python loop" for engine in engines]
    titles += [f"{engine}, times the bare loop's cost" for engine in engines if engine != "cpu"]
    timing.print_header("Task", *titles, *["Playground (steps/s)", "Our best, times that", "It has"] * bool(peers))
    gains = []
    for name in tasks:
        seconds, changed = measure(name, rows, engines, peers)
        rates = {label: STEPS * rows / statistics.median(each) for label, each in seconds.items()}
        row = [f"{rates[engine]:,.0f}" for engine in engines]
        row += [f"{rates[f'looped {engine}']:,.0f}" for engine in engines]
        row += [f"{ratio(seconds[e], seconds[f'bare {e}']):.2f}" for e in engines if e != "cpu"]
        if running := [label for label in rates if label.startswith("Playground")]:
            ours, theirs = max(engines, key=rates.get), max(running, key=rates.get)
            gains.append(ratio(seconds[theirs], seconds[ours]))
            row += [f"{rates[theirs]:,.0f} ({theirs.split()[1]})", f"{gains[-1]:.1f}", changed]
        timing.print_row(name, *row)
    if gains:
        timing.print_summary("Times as fast as Playground", gains)


def main() -> None:
    has_warp = importlib.util.find_spec("warp") is not None
    installed = [engine for engine in mj_control.jax.ENGINES if has_warp or engine != "warp"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--engines", nargs="+", default=installed, choices=installed)
    parser.add_argument("--rows", type=int, help="8,192 on an accelerator; on a CPU 256, but 16 for warp and mjx")
    parser.add_argument("--playground", nargs="*", help="its engines: jax, and on an accelerator warp too")
    options = parser.parse_args()
    if "mjx" in options.engines:  # see "Troubleshooting" in docs/jax.md. More threads than cores slow the others.
        os.environ.setdefault("PJRT_NPROC", str(max(4, os.cpu_count() or 1)))
    on_cpu = jax.default_backend() == "cpu"
    if options.playground is None:
        options.playground = ["jax", "warp"] if has_warp and not on_cpu else ["jax"]
    peers = options.playground if importlib.util.find_spec("mujoco_playground") else []

    timing.print_machine()
    if options.rows or not on_cpu:
        print_table(options.tasks, options.rows or 8192, options.engines, peers)
        return
    if "cpu" in options.engines:
        print_table(options.tasks, 256, ["cpu"], peers)
    if slow := [engine for engine in options.engines if engine != "cpu"]:  # which would take hours with as many rows
        print_table(options.tasks, 16, slow, [])


if __name__ == "__main__":
    main()
