"""A pickle holds an environment's public parts and its state, so that the classes inside it are free to change."""

import io
import pickle

import numpy as np
import pytest
from helpers import trace

from mj_control import suite

# Moving one of these takes a row in `compat/moved.py`, and changing what it pickles takes a migration.
STORED_CLASSES = """
    batch.environment:BatchEnvironment batch.multi_task:MixedEnvironment batch.multi_task_backends:JoinedBatches
    batch.multi_task_backends:JoinedSingles batch.threaded.backend:ThreadedBackend batch.threaded.physics:blank_like
    mujoco.edits.layers:ModelEdits mujoco.edits.parameters:Edit mujoco.edits.patch:Entries mujoco.edits.patch:Patch
    mujoco.source:Source mujoco.state:SimulationState mujoco.wrapper.core:MjModel mujoco.wrapper.core:_unpickle_data
    rl.environment:Environment rl.snapshot:EpisodeState suite.config:unpickled suite.reacher:Physics
    suite.reacher:Reacher utils.frozen.nodes:Frozen utils.frozen.nodes:Kind utils.frozen.nodes:Node
    utils.serialization:GeneratorState
"""
LOADERS = {
    "single": lambda: suite.load("reacher", "easy", seed=0),
    "batch": lambda: suite.load_batch("reacher", "easy", 2, 0),
    "mixed singles": lambda: suite.load_mixed(["reacher-easy"], 1, 0),
    "mixed batches": lambda: suite.load_mixed(["reacher-easy"], 5, 0),
}


@pytest.mark.parametrize("kind", LOADERS)
@pytest.mark.vectorized
def test_it_names_only_the_stored_classes(kind):
    named = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}:{name}")
            return super().find_class(module, name)

    env = LOADERS[kind]()
    env.change_physics(gravity=-3)
    env.reset(), env.step(0.5)
    twin = Noting(io.BytesIO(pickle.dumps(env))).load()
    assert {name.removeprefix("mj_control.") for name in named if "mj_control" in name} <= {*STORED_CLASSES.split()}
    assert twin.config == env.config
    np.testing.assert_equal(tuple(twin.step(0.1)), tuple(env.step(0.1)))


@pytest.mark.parametrize("kind", ["single", "batch"])
@pytest.mark.vectorized
def test_others_in_the_pickle_still_hold_its_physics_and_its_task(kind):
    env = LOADERS[kind]()
    trace(env, [0.5] * 3)
    physics, twin, task = pickle.loads(pickle.dumps((env.physics, env, env.task)))
    np.testing.assert_array_equal(trace(twin, [0.1] * 3), trace(env, [0.1] * 3))
    assert physics is twin.physics and task is twin.task


def test_one_from_a_later_release_is_refused(monkeypatch):
    stored = pickle.dumps(LOADERS["single"]())
    monkeypatch.setattr("mj_control.utils.migrating.PICKLE_VERSION", 2)
    with pytest.raises(ValueError, match="upgrade mj_control"):
        pickle.loads(stored)
