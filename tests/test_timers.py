"""MuJoCo has one clock for a process, so each of these has a process of its own."""

import sys
import textwrap

import pytest
from helpers import run_code

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the clock is never switched off there")

PRELUDE = """
import mujoco
from mj_control import suite
from mj_control.mujoco import timers

def duration(data):
    return data.timer[mujoco.mjtTimer.mjTIMER_STEP].duration

def plain():
    model = mujoco.MjModel.from_xml_string("<mujoco/>")
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 100)
    return duration(data)

def ours():
    env = suite.load("cartpole", "balance")
    env.reset(), env.step(0)
    return duration(env.physics.data)

def step_a_batch():
    envs = suite.load_batch("cartpole", "balance", 2)
    envs.reset(), envs.step(0)
"""


def check(code):
    run_code(PRELUDE + textwrap.dedent(code))


@pytest.mark.parametrize("use", ["ours()", "step_a_batch()"])
def test_the_clock_stops_at_our_first_simulation_and_new_data_does_not_start_it(use):
    check(f"""
        assert plain() > 0
        {use}
        assert plain() == ours() == 0
    """)


@pytest.mark.parametrize(
    "wish",
    [
        "timers.switch_on()",
        "ours(), timers.switch_on()",
        "ours(), mujoco.set_mjcb_time(None)",
        "suite.load('cartpole', 'balance').physics.enable_profiling()",
    ],
)
def test_a_clock_that_was_asked_for_outlasts_new_simulations(wish):
    check(f"""
        {wish}
        step_a_batch()
        assert ours() > 0 and plain() > 0
    """)


def test_a_users_own_clock_is_left_alone():
    check("""
        ticks = iter(range(10**6))
        mujoco.set_mjcb_time(lambda: next(ticks))
        undisturbed = plain()
        assert ours() > 1 and plain() == undisturbed > 100
        timers.switch_on()
        assert plain() == undisturbed
    """)
