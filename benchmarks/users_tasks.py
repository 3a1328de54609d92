"""A user's own small task, here and with the very same class on dm_control. Batches have 64 rows, on one thread."""

import os

os.environ.setdefault("MUJOCO_GL", "disable")

import collections
import functools
import importlib
import warnings

import numpy as np
import timing

from mj_control import batch
from mj_control.utils import vectors
from mj_control.utils.batching import batched

ROWS, TURNS, STEPS = 64, 40, 25
MJCF = """
<mujoco>
  <option timestep="0.02"><flag contact="disable"/></option>
  <worldbody>
    <site name="target" pos="0.1 0.1 0"/>
    <body name="arm">
      <joint name="shoulder" axis="0 0 1" damping="0.01"/>
      <geom type="capsule" fromto="0 0 0 0.12 0 0" size="0.01"/>
      <body name="hand" pos="0.12 0 0">
        <joint name="elbow" axis="0 0 1" damping="0.01"/>
        <geom type="capsule" fromto="0 0 0 0.1 0 0" size="0.01"/>
        <site name="tip" pos="0.1 0 0"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="shoulder" gear="0.05" ctrlrange="-1 1"/>
    <motor joint="elbow" gear="0.05" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
"""


@functools.cache
def factories(package: str) -> dict[str, object]:
    names = "mujoco", "rl.control", "suite.base"
    mujoco, control, base = (importlib.import_module(f"{package}.{name}") for name in names)

    class Reach(base.Task):
        """As people write one for dm_control."""

        def initialize_episode(self, physics):
            physics.data.qpos[:] = self.random.uniform(-np.pi, np.pi, 2)
            physics.named.model.site_pos["target", ["x", "y"]] = self.random.uniform(-0.15, 0.15, 2)
            super().initialize_episode(physics)

        def to_target(self, physics):
            return physics.named.data.site_xpos["target"] - physics.named.data.site_xpos["tip"]

        def get_observation(self, physics):
            observation = collections.OrderedDict()
            observation["position"] = physics.position()
            observation["velocity"] = physics.velocity()
            observation["to_target"] = self.to_target(physics)
            return observation

        def get_reward(self, physics):
            return 1 / (1 + 10 * np.linalg.norm(self.to_target(physics)))

    @batched
    class SmoothReach(Reach):
        """Written over trailing axes, with a penalty on the change of action."""

        to_target, get_observation = Reach.to_target, Reach.get_observation

        def initialize_episode(self, physics):
            self.last_action, self.change = np.zeros(2), 0.0
            super().initialize_episode(physics)

        def before_step(self, action, physics):
            super().before_step(action, physics)
            self.change = vectors.squared_norm(action - self.last_action)
            self.last_action = action.copy()

        def get_reward(self, physics):
            return 1 / (1 + 10 * vectors.norm(self.to_target(physics))) - 0.01 * self.change

    def load(kind: type, seed: int):
        return control.Environment(mujoco.Physics.from_xml_string(MJCF), kind(random=seed), time_limit=20)

    return {"plain": functools.partial(load, Reach), "batched": functools.partial(load, SmoothReach)}


def ours(kind: str, rows: int | None):
    if rows is None:
        return factories("mj_control")[kind](0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This batch runs its environments one by one")
        envs = batch.build(factories("mj_control")[kind], rows, 0, 1)
    assert envs.vectorized == (kind == "batched"), envs.why_looped
    return envs


def compare(title: str, kind: str, rows: int | None) -> None:
    """Whole episodes, in short turns. Against a batch, dm_control's side is a plain loop over as many environments."""
    theirs, envs = [factories("dm_control")[kind](seed) for seed in range(rows or 1)], ours(kind, rows)

    def loop(turn: np.ndarray) -> None:
        for actions in turn:
            for env, action in zip(theirs, actions, strict=True):
                env.step(action)

    turns = []
    for turn in np.random.default_rng(0).uniform(-1, 1, (TURNS, STEPS, ROWS, 2)):
        if rows:
            turns.append([timing.seconds(loop, turn), timing.seconds(timing.play, envs, turn)])
        else:
            turns.append([timing.seconds(timing.play, env, turn.reshape(-1, 2)) for env in (*theirs, envs)])
    slower, faster = np.transpose(turns) / (STEPS * ROWS) * 1e6
    timing.print_row(
        title, f"{np.median(slower):.1f}", f"{np.median(faster):.1f}", timing.with_quartiles(slower / faster)
    )


if __name__ == "__main__":
    timing.print_machine()
    timing.print_header(
        "A user's task", "dm_control (µs a step)", "mj_control (µs a step of a row)", "Ratio (quartiles)"
    )
    compare("In plain NumPy, alone", "plain", None)
    compare("The same, in a looped batch", "plain", ROWS)
    compare("`@batched`, with a penalty on the change of action", "batched", ROWS)
