"""Asynchronous batches: each row is its single environment, however it is sent, and nothing hangs."""

import _thread
import gc
import pickle
import threading
import types
import weakref

import numpy as np
import pytest
from helpers import assert_row_equals, run_code, wait_until

from mj_control import suite
from mj_control.batch import DivergenceError
from mj_control.mujoco import source
from mj_control.suite import base, pendulum, wrappers
from mj_control.utils import containers

SHORT = {"step_limit": 4}


class Follower:
    """Checks every row that is received against a single environment that is given the same actions."""

    def __init__(self, num_envs, batch_size, task=("reacher", "easy"), wrap=lambda env: env, **options):
        options = {"environment_kwargs": SHORT} | options
        self.envs = suite.load_async(*task, num_envs, batch_size, 7, wrap=wrap, **options)
        with source.shared_textures():
            self.singles = [wrap(suite.load(*task, seed=7 + row, **options)) for row in range(num_envs)]
        self.expected = [env.reset() for env in self.singles]
        self.counts, self.random = np.zeros(num_envs, int), np.random.RandomState(0)
        self.envs.async_reset()

    def recv(self):
        time_step, ids = self.envs.recv()
        assert len(set(ids)) == len(time_step.reward) == self.envs.batch_size
        for place, row in enumerate(ids):
            assert_row_equals(time_step, place, self.expected[row])
        self.counts[ids] += 1
        return ids

    def send(self, ids):
        actions = self.random.uniform(-1, 1, (len(ids), *self.envs.action_spec().shape))
        for row, action in zip(ids, actions, strict=True):
            self.expected[row] = self.singles[row].step(action)
        self.envs.send(actions, ids)
        actions.fill(np.nan)  # the caller's to reuse

    def play(self, rounds):
        for _ in range(rounds):
            self.send(self.recv())


class Gate(wrappers.base.Wrapper):
    """Holds each step until it is opened."""

    def __init__(self, env, entered, opened):
        super().__init__(env)
        self.entered, self.opened = entered, opened

    def step(self, action):
        self.entered.set()
        assert self.opened.wait(60)
        return super().step(action)


def gated():
    """Returns a batch of two rows, of which the first is held in its step."""
    entered, opened = threading.Event(), threading.Event()
    envs = suite.load_async("pendulum", "swingup", 2, 1, 0, wrap=lambda envs: Gate(envs, entered, opened))
    envs.async_reset()
    ids = [envs.recv()[1] for _ in range(2)]
    envs.send(0.5, ids[0])
    assert entered.wait(60), "the step does not begin until recv"
    return envs, opened


def threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("mj_control background")}


@pytest.mark.parametrize("sizes", [(4, 2), (4, 4), (1, 1), (5, 4), (7, 3), (10, 1), (11, 2)], ids=str)
def test_rows_are_their_single_environments_through_resets(sizes):
    follower = Follower(*sizes)
    follower.play(12 * sizes[0] // sizes[1])
    assert follower.counts.min() >= 8


@pytest.mark.parametrize("sizes", [(6, 2), (7, 3), (10, 1)], ids=str)
def test_rows_may_be_sent_in_any_order_and_in_any_parts(sizes):
    orders = []
    for _ in range(2):
        follower, held, order = Follower(*sizes), [], []
        for _ in range(200):
            if sizes[0] - len(held) >= sizes[1] and follower.random.rand() < 0.5:
                order += (ids := follower.recv().tolist())
                held += ids
            else:
                follower.random.shuffle(held)
                count = follower.random.randint(len(held) + 1)
                follower.send(held[:count])
                held = held[count:]
        assert follower.counts.min() >= 5
        orders.append(order)
    assert orders[0] == orders[1]


def test_a_row_that_is_kept_back_does_not_hold_up_its_neighbours():
    follower = Follower(8, 2)
    follower.send(follower.recv()[1:])
    follower.play(30)
    assert follower.counts[0] == 1 and follower.counts[1:].min() >= 5


@pytest.mark.parametrize("sizes", [(4, 2), (3, 2)], ids=str)
def test_pixels_distractions_and_noise(sizes):
    def wrap(env):
        env = wrappers.distracting.Wrapper(wrappers.action_noise.Wrapper(env), "hard", dynamic=True)
        return wrappers.from_pixels(env, 24, 24, action_repeat=2)

    follower = Follower(*sizes, ("cartpole", "swingup"), wrap)
    assert follower.envs.observation_spec()["pixels"].shape == (9, 24, 24)
    follower.play(10)


def test_resets():
    follower = Follower(5, 2, ("lqr", "lqr_2_1"))
    follower.play(3)
    ids = follower.recv()
    follower.envs.async_reset(ids[:1])
    follower.expected[ids[0]] = follower.singles[ids[0]].reset()
    follower.send(ids[1:])
    follower.play(6)
    follower.send(follower.recv()[:1])
    follower.envs.async_reset(seed=30)
    follower.expected = [env.reset(seed=30 + row) for row, env in enumerate(follower.singles)]
    follower.play(8)
    assert follower.envs.seed == 30


def test_a_seed_is_picked_and_kept():
    with suite.load_async("pendulum", "swingup", 2, 1) as envs:
        envs.async_reset()
        for row in range(2):
            assert_row_equals(envs.recv()[0], 0, suite.load("pendulum", "swingup", seed=envs.seed + row).reset())


def test_bad_sends_are_refused_and_lose_nothing():
    follower = Follower(6, 3)
    envs, zeros = follower.envs, np.zeros((2, 2))
    follower.send(follower.recv())
    follower.send(follower.recv()[:1])
    for actions, ids, message in [
        (zeros, [4, 0], "No action is due for row 0"),
        (zeros, [4, 3], "No action is due for row 3"),
        (zeros, [4, 4], "Row 4 is among the ids more than once"),
        (zeros, [4, 6], "There is no row 6: the ids go from 0 to 5"),
        (zeros, [4, -1], "There is no row -1"),
        (zeros, [4.0, 5.0], "whole numbers"),
        (zeros, [True, True], "whole numbers"),
        (zeros, None, "whole numbers"),
        (zeros[0], [4, 5], r"shape \(2,\), but these 2 ids take \(2, 2\)"),
        (zeros, [4], r"take \(1, 2\)"),
        ([["a", "b"]], [4], "must be numbers"),
        ([[0, np.nan], [0, 0]], [5, 4], "nan for actuator 'wrist' in row 5"),
    ]:
        with pytest.raises(ValueError, match=message):
            envs.send(actions, ids)
    envs.send([], [])
    follower.send([5, 4])
    follower.play(6)


def test_a_row_that_has_ended_ignores_even_nan():
    with suite.load_async("pendulum", "swingup", 1, 1, environment_kwargs={"step_limit": 1}) as envs:
        envs.async_reset()
        envs.send(0, envs.recv()[1])
        envs.send(np.nan, envs.recv()[1])
        assert envs.recv()[0].first()


def test_a_recv_that_could_never_return_says_so():
    envs = suite.load_async("pendulum", "swingup", 3, 2)
    for call in (envs.recv, lambda: envs.send(0, [0])):
        with pytest.raises(RuntimeError, match=r"Call async_reset\(\) first"):
            call()
    envs.async_reset()
    envs.recv()
    with pytest.raises(RuntimeError, match=r"for ever.* rows 0, 1\. Send those first"):
        envs.recv()
    envs.send(0, [1])
    assert envs.recv()[1].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"batch_size": 5}, ValueError, "batch_size must be a whole number from 1 to 4"),
        ({"num_envs": 0}, ValueError, "num_envs must be"),
        ({"seed": 2**32 - 3}, ValueError, "seed of a batch of 4"),
        ({"wrap": "pixels"}, TypeError, "wrap must be a function"),
        ({"wrap": lambda envs: None}, TypeError, "wrap must return"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        suite.load_async("pendulum", "swingup", **{"num_envs": 4, "batch_size": 2} | arguments)


def test_what_is_for_plain_batches_says_so():
    envs = suite.load_async("pendulum", "swingup", 2, 1)
    with pytest.raises(AttributeError, match="wrap="):
        wrappers.from_pixels(envs)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(envs)


@pytest.mark.parametrize("sizes", [(4, 2), (3, 2), (8, 1)], ids=str)
def test_divergence_reaches_recv_and_the_other_rows_go_on(sizes):
    plain = {}
    follower = Follower(*sizes, wrap=lambda env: plain.setdefault(getattr(env, "seed", id(env)) - 7, env))
    ids = np.concatenate([follower.recv() for _ in range(sizes[0] // sizes[1])])
    first = max(row for row in plain if row <= ids[-1])
    plain[first].physics.data.qvel[ids[-1] - first] = 1e12
    follower.send(ids)
    with pytest.raises(DivergenceError, match=f"in row {ids[-1]}: MuJoCo warned") as caught:
        follower.play(2 * sizes[0])
    error = caught.value
    assert error.rows == [ids[-1]]
    for place, row in enumerate(error.ids):
        if row in error.rows:
            assert [field[place] for field in error.time_step[:3]] == [2, 0, 0]
        else:
            assert_row_equals(error.time_step, place, follower.expected[row])
    follower.send(error.ids)
    follower.expected[ids[-1]] = follower.singles[ids[-1]].reset()
    follower.play(3 * sizes[0])


def test_an_error_of_the_task_reaches_recv_and_its_rows_start_anew(registry):
    class Fussy(pendulum.SwingUp):
        def before_step(self, action, physics):
            if action[0] > 1:
                raise KeyError("too much")
            super().before_step(action, physics)

    domain = types.SimpleNamespace(SUITE=containers.TaggedTasks())

    @domain.SUITE.add()
    def fussy(random=None, environment_kwargs=None):
        physics = pendulum.Physics.from_xml_string(*pendulum.get_model_and_assets())
        return base.make_environment(physics, Fussy(random), 10, environment_kwargs)

    suite.register_domain("mine", domain)
    follower = Follower(4, 2, ("mine", "fussy"))
    follower.envs.send([[2.0], [2.0]], follower.recv())
    follower.play(1)
    with pytest.raises(KeyError, match="too much") as caught:
        follower.recv()
    assert "rows 0, 1" in caught.value.__notes__[0]
    follower.expected[:2] = [env.reset() for env in follower.singles[:2]]
    follower.play(8)


def test_ctrl_c_in_recv_loses_nothing():
    envs, opened = gated()
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        envs.recv()
    opened.set()
    single = suite.load("pendulum", "swingup", seed=0)
    single.reset()
    assert_row_equals(envs.recv()[0], 0, single.step(0.5))


def test_close_waits_for_the_step_in_flight_and_drops_the_rest():
    before, (envs, opened) = threads(), gated()
    envs.send(0, [1])
    inner = [group.envs for group in envs._groups]
    threading.Thread(target=lambda: (wait_until(lambda: envs._background.stopped), opened.set())).start()
    envs.close()
    envs.close()
    assert threads() <= before and [each.episode_steps[0] for each in inner] == [1, 0]
    for call in (envs.recv, envs.async_reset, inner[0].reset):
        with pytest.raises(RuntimeError, match="has been closed"):
            call()


def test_close_does_not_wait_for_a_step_that_never_ends(monkeypatch):
    monkeypatch.setattr("mj_control.utils.background.PATIENCE", 0.05)
    envs, opened = gated()
    with pytest.warns(UserWarning, match="still running"):
        envs.close()
    opened.set()


def test_garbage_collection_stops_the_thread_and_frees_the_rows():
    before, (envs, opened) = threads(), gated()
    inner = weakref.ref(envs._groups[0].envs)
    opened.set()
    del envs
    assert threads() <= before
    gc.collect()
    assert inner() is None


def test_fork_and_exit_with_work_in_flight():
    result = run_code("""
        import os, sys
        from mj_control import suite

        envs = suite.load_async("humanoid", "run", 32, 16, 0, num_threads=2, wrap=suite.wrappers.from_pixels)
        envs.async_reset()
        for _ in range(2):
            envs.send(0.3, envs.recv()[1])
        if not os.fork():
            sys.exit()
        assert not os.wait()[1]
        envs.send(0.3, envs.recv()[1])
        child, total = os.fork(), 0
        for _ in range(4):
            time_step, ids = envs.recv()
            total += time_step.reward @ ids + time_step.observation["pixels"].sum()
            envs.send(0.1, ids)
        os.write(1, f"{total!r}\\n".encode())
        assert not child or not os.wait()[1]
        envs.async_reset()
    """)
    ours, childs = result.stdout.splitlines()
    assert ours == childs and "Traceback" not in result.stderr
