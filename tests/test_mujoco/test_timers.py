"""MuJoCo's one clock is off during our steps, and on for everyone else."""

import mujoco
import pytest
from helpers import run_code

from mj_control import suite
from mj_control.mujoco import timers

pytestmark = pytest.mark.skipif(not timers.BINDINGS_CLOCK, reason="the bindings' clock is out of our reach here")

STEP = mujoco.mjtTimer.mjTIMER_STEP


@pytest.fixture(autouse=True)
def clock_as_at_import(monkeypatch):
    monkeypatch.setattr(timers, "unwanted", timers.BINDINGS_CLOCK)
    mujoco.set_mjcb_time(None)
    yield
    mujoco.set_mjcb_time(None)


def plain_duration():
    """Returns the time that some steps take, according to MuJoCo, for someone who uses nothing of ours."""
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><worldbody><body><joint/><geom size="1"/></body></worldbody></mujoco>'
    )
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 100)
    return data.timer[STEP].duration


@pytest.mark.needs("mujoco", "3.4")
def test_the_clock_is_off_only_until_it_is_switched_back():
    timers.switch_off_unless_wanted()
    assert plain_duration() == 0  # so making an MjData does not set it either
    timers.switch_off_unless_wanted()  # as from a second thread
    timers.switch_back()
    assert plain_duration() > 0


def test_a_wanted_clock_stays_on():
    timers.switch_off_unless_wanted()
    timers.switch_on()
    assert plain_duration() > 0
    timers.switch_off_unless_wanted()
    assert plain_duration() > 0


def test_a_users_clock_is_left_alone():
    ticks = iter(range(10**6))
    mujoco.set_mjcb_time(lambda: next(ticks))
    undisturbed = plain_duration()
    for switch in (timers.switch_off_unless_wanted, timers.switch_back, timers.switch_on):
        switch()
        assert plain_duration() == undisturbed > 100


def test_a_clock_that_was_set_before_the_import_is_not_taken_for_the_bindings():
    code = """
        import mujoco
        readings = []
        mujoco.set_mjcb_time(lambda: readings.append(0) or 0.0)
        from mj_control import suite
        env = suite.load("pendulum", "swingup")
        env.reset(), readings.clear(), env.step(0)
        assert readings
        mujoco.set_mjcb_time(None)
        env.reset(), env.step(0)
        assert env.physics.data.timer[mujoco.mjtTimer.mjTIMER_STEP].duration == 0
    """
    run_code(code)


def test_our_steps_are_timed_only_on_request():
    env = suite.load("cartpole", "balance")
    env.reset(), env.step(0)
    assert env.physics.data.timer[STEP].duration == 0
    env.physics.enable_profiling()
    env.step(0)
    assert env.physics.data.timer[STEP].duration > 0


@pytest.mark.parametrize("rows", [(), (2,)], ids=["single", "batch"])
@pytest.mark.needs("mujoco", "3.4")
def test_plain_mujoco_keeps_its_timers_beside_us(rows):
    env = (suite.load_batch if rows else suite.load)("cartpole", "balance", *rows)
    assert plain_duration() > 0
    env.reset(), env.step(0)
    assert plain_duration() > 0
