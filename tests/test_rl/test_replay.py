"""Seeded resets, snapshots and copies."""

import copy
import gc
import gzip
import pickle
import weakref

import numpy as np
import pytest
from helpers import (
    ROOT,
    assert_batch_follows,
    assert_row_equals,
    every_task_when_thorough,
    flatten,
    random_actions,
    run_code,
    trace,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from mj_control import suite
from mj_control.rl.control import Snapshot
from mj_control.suite import reacher, wrappers

SHORT = {"environment_kwargs": {"step_limit": 12}}
DUPLICATES = [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]


def wrapped(env):
    noisy = wrappers.action_scale.Wrapper(wrappers.action_noise.Wrapper(env, 0.1), -2, 2)
    return wrappers.from_pixels(noisy, 12, 16, action_repeat=2, pixels_only=False)


@pytest.fixture(params=[False, True], ids=["vectorized", "looped"])
def either_batch(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(reacher.Reacher, "after_step", lambda self, physics: None, raising=False)


@every_task_when_thorough
def test_a_seeded_reset_is_a_fresh_load(task):
    used, envs = suite.load(*task, seed=0, **SHORT), suite.load_batch(*task, 2, seed=50, **SHORT)
    trace(used, random_actions(used, 15)), trace(envs, random_actions(envs, 15, 2))
    fresh = [suite.load(*task, seed=seed, **SHORT) for seed in (8, 9)]
    first = envs.reset(seed=8)
    for row, env in enumerate(fresh):
        assert_row_equals(first, row, env.reset())
    assert_row_equals(first, 1, used.reset(seed=9))
    assert_batch_follows(envs, fresh, 15)
    for actions in random_actions(envs, 15, 2):
        last = used.step(actions[1])
    np.testing.assert_array_equal(flatten(last.observation), flatten(fresh[1]._observe()))


@every_task_when_thorough
def test_a_snapshot_replays_anywhere(task, tmp_path):
    env = suite.load(*task, seed=0, environment_kwargs={"step_limit": 45})
    before, after = random_actions(env, 2, 30)
    trace(env, before)
    snapshot, frame = env.snapshot(), env.physics.render(32, 32, 0)
    seen, expected = flatten(env._observe()), trace(env, after)

    snapshot.save(tmp_path / "moment")
    assert (tmp_path / "moment").stat().st_size < (600_000 if task[1] == "escape" else 100_000)
    fresh = suite.load(*task, seed=1, environment_kwargs={"step_limit": 45})
    for target, source in ((env, snapshot), (fresh, Snapshot.load(tmp_path / "moment"))):
        target.restore(source)
        np.testing.assert_array_equal(flatten(target._observe()), seen)
        np.testing.assert_array_equal(target.physics.render(32, 32, 0), frame)
        np.testing.assert_array_equal(trace(target, after), expected)

    envs = suite.load_batch(*task, 3, seed=10, environment_kwargs={"step_limit": 45})
    untouched = suite.load(*task, seed=11, environment_kwargs={"step_limit": 45})
    envs.reset(), untouched.reset()
    envs.restore(pickle.loads(pickle.dumps(snapshot)), np.array([True, False, True]))
    np.testing.assert_array_equal(envs.render(32, 32, 0)[2], frame)
    env.restore(snapshot), fresh.restore(envs.snapshot(2))
    assert_batch_follows(envs, [env, untouched, fresh], 25)


@given(
    task=st.sampled_from(suite.ALL_TASKS),
    seed=st.integers(0, 2**31),
    point=st.integers(0, 30),
    legacy_step=st.booleans(),
    rows=st.sampled_from([(), (2,)]),
    go_back=st.sampled_from(["restore", "deepcopy", "pickle"]),
)
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
def test_any_moment_of_any_task_can_be_returned_to(task, seed, point, legacy_step, rows, go_back):
    options = {"step_limit": 9, "legacy_step": legacy_step}
    env = (suite.load_batch if rows else suite.load)(*task, *rows, seed=seed, environment_kwargs=options)
    actions = random_actions(env, point + 12, *rows, seed=seed)
    for action in actions[:point]:
        env.step(action)
    kept = env.snapshot() if go_back == "restore" else DUPLICATES[go_back == "pickle"](env)
    expected = trace(env, actions[point:])
    if go_back == "restore":
        env.restore(kept)
    np.testing.assert_array_equal(trace(env if go_back == "restore" else kept, actions[point:]), expected)


@pytest.mark.parametrize("rows", [(), (3,)])
def test_snapshots_and_copies_through_wrappers(rows, either_batch, tmp_path):
    def make(seed):
        return wrapped((suite.load_batch if rows else suite.load)("reacher", "easy", *rows, seed=seed, **SHORT))

    env = make(0)
    before, after = random_actions(env, 2, 10, *rows)
    trace(env, before)
    env.snapshot().save(tmp_path / "moment")
    others = [make(5), *(duplicate(env) for duplicate in DUPLICATES)]
    others[0].restore(Snapshot.load(tmp_path / "moment"))
    expected = trace(env, after)
    for other in others:
        np.testing.assert_array_equal(trace(other, after), expected)
    fresh = make(5)
    env.reset(seed=5), fresh.reset()
    np.testing.assert_array_equal(trace(env, after), trace(fresh, after))


def test_a_wrapped_single_restores_into_rows_of_a_wrapped_batch(either_batch):
    envs, single = (
        wrapped(suite.load_batch("reacher", "easy", 2, seed=0, **SHORT)),
        wrapped(suite.load("reacher", "easy", seed=7, **SHORT)),
    )
    other = wrapped(suite.load("reacher", "easy", seed=0, **SHORT))
    trace(single, random_actions(single, 3)), other.reset()
    envs.restore(single.snapshot(), np.array([False, True]))
    assert_batch_follows(envs, [other, single], 10)
    with pytest.raises(ValueError, match="same wrappers"):
        single.restore(single._env.snapshot())


def test_another_process_replays_a_file(tmp_path):
    env = suite.load("manipulator", "insert_peg", seed=3, **SHORT)
    trace(env, random_actions(env, 8))
    env.snapshot().save(tmp_path / "moment")
    code = """
        from mj_control import suite
        from mj_control.rl.control import Snapshot
        env = suite.load("manipulator", "insert_peg", environment_kwargs={"step_limit": 12})
        env.restore(Snapshot.load("moment"))
        print([env.step(0.4).observation["object_pos"].tolist() for _ in range(20)])
    """
    expected = [env.step(0.4).observation["object_pos"].tolist() for _ in range(20)]
    assert run_code(code, cwd=tmp_path).stdout == f"{expected}\n"


@pytest.mark.needs("mujoco", "4.2")
def test_a_file_of_format_1_still_replays():
    env, expected = suite.load("reacher", "hard"), suite.load("reacher", "hard", seed=1)
    env.restore(Snapshot.load(ROOT / "tests" / "data" / "reacher-hard.v1.snapshot"))
    trace(expected, [0.5] * 20)
    np.testing.assert_allclose(trace(env, [0.2] * 1000), trace(expected, [0.2] * 1000), atol=1e-9)


@pytest.mark.parametrize(
    "other",
    [
        lambda: suite.load("walker", "run").snapshot(),
        lambda: suite.load("cheetah", "run").snapshot(),
        lambda: suite.load("walker", "walk", environment_kwargs={"n_sub_steps": 3}).snapshot(),
        lambda: suite.load_batch("walker", "walk", 3).snapshot(),
        lambda: "a path",
    ],
)
@pytest.mark.parametrize("rows", [(), (2,)])
def test_a_snapshot_that_does_not_fit_changes_nothing(other, rows):
    env = (suite.load_batch if rows else suite.load)("walker", "walk", *rows, seed=0)
    trace(env, [0.3] * 5)
    twin = copy.deepcopy(env)
    with pytest.raises((ValueError, TypeError), match=r"another task|has 3 rows|Snapshot\.load"):
        env.restore(other())
    np.testing.assert_array_equal(trace(env, [0.1] * 5), trace(twin, [0.1] * 5))


def test_files_that_are_not_whole_snapshots(tmp_path):
    path = tmp_path / "moment"
    suite.load("pendulum", "swingup").snapshot().save(path)
    whole = path.read_bytes()
    flipped = whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]
    for contents in (
        b"",
        whole[:100],
        whole[:-1],
        flipped,
        pickle.dumps({}),
        gzip.compress(b"[]"),
        gzip.compress(b"{}"),
    ):
        path.write_bytes(contents)
        with pytest.raises(ValueError, match="not a snapshot, or is cut short"):
            Snapshot.load(path)
    path.write_bytes(gzip.compress(gzip.decompress(whole).replace(b'"version":3', b'"version":4')))
    with pytest.raises(ValueError, match="upgrade mj_control"):
        Snapshot.load(path)


def test_a_seeded_reset_keeps_the_users_own_edits_and_generator():
    generator = np.random.RandomState(0)
    env = suite.load("reacher", "easy", {"random": generator})
    env.reset()
    env.physics.named.model.geom_size["finger", 0] = 0.02
    state = generator.get_state()[2]
    env.reset(seed=1)
    assert env.physics.named.model.geom_size["finger", 0] == 0.02 and generator.get_state()[2] == state
    with pytest.raises(ValueError, match="A seed must be"):
        env.reset(seed=-1)


@pytest.mark.parametrize("rows", [(), (2,)])
@pytest.mark.vectorized
def test_environments_are_freed_without_the_garbage_collector(rows):
    gc.disable()
    try:
        env = (suite.load_batch if rows else suite.load)("reacher", "easy", *rows)
        env.reset(), env.snapshot(), (env if rows else env.physics).render(8, 8)
        model = weakref.ref(env.physics.model.ptr)
        del env
        assert model() is None
    finally:
        gc.enable()
