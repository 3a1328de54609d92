"""A batch tests a user's `@batched`, when it is built and while it runs."""

import warnings

import mujoco as plain_mujoco
import numpy as np
import pytest
from composed_tasks import MJCF, Curriculum
from helpers import assert_batch_follows, random_actions

from mj_control import batch, mujoco, suite
from mj_control.rl import control
from mj_control.suite import base, walker
from mj_control.utils import vectors
from mj_control.utils.batching import batched


@batched
class Skate(base.Task):
    def __init__(self, random):
        super().__init__(random)
        self.notes = []

    def initialize_episode(self, physics):
        physics.data.qpos[2] = self.random.uniform(-1, 1)

    def get_observation(self, physics):
        return {"position": physics.position()}

    def get_reward(self, physics):
        return vectors.component(physics.data.qpos, 0)


def task_with(**methods):
    return batched(type("Mine", (Skate,), methods))


def maker(task=Skate, physics=mujoco.Physics, mjcf=MJCF):
    return lambda seed: control.Environment(physics.from_xml_string(mjcf), task(seed), step_limit=60)


def is_late(physics):
    return np.any(physics.data.time > 0.395)


def late(misdeed):
    """Returns an `after_step` that is harmless for 39 steps."""
    return lambda task, physics: is_late(physics) and misdeed(task, physics)


@batched
class Windy(mujoco.Physics):
    def step(self, nstep=1):
        self.data.qfrc_applied[..., 0] = 5
        super().step(nstep)


def with_mjcf(old, new):
    return maker(mjcf=MJCF.replace(old, new))


CLOTH = '<flexcomp name="cloth" type="grid" dim="2" count="2 2 1" spacing=".1 .1 .1" pos="1 0 .1"><edge equality="true"/></flexcomp>'  # noqa: E501
LOOPED = {
    r"Mine\.get_reward gives row 0 other values": maker(task_with(get_reward=lambda _, p: np.linalg.norm(p.data.qpos))),
    r"Mine\.get_reward raises ValueError": maker(task_with(get_reward=lambda _, p: 1.0 if p.time() > 0 else 0.0)),
    r"Mine\.get_reward rounds": maker(task_with(get_reward=lambda _, p: p.time() * (1 + 2e-16 * np.ndim(p.time())))),
    r"Mine\.get_observation gives 'x' the shape": maker(
        task_with(get_observation=lambda _, p: {"x": p.state().ravel()})
    ),
    r"Mine\.get_observation gives a list": maker(task_with(get_observation=lambda _, p: {"x": [1.0, 2.0]})),
    r"Mine\.get_observation gives a str": maker(task_with(get_observation=lambda _, p: {"x": "go"})),
    r"Mine\.get_termination": maker(task_with(get_termination=lambda _, p: 0.0 if np.any(p.control() > 0.5) else None)),
    r"Mine\.before_step gives row": maker(task_with(before_step=lambda _, a, p: p.set_control(a / abs(a).max()))),
    r"Mine\.after_step writes to the simulation": maker(task_with(after_step=lambda _, p: p.data.qvel.fill(0))),
    r"Mine\.after_step changes task\.notes": maker(task_with(after_step=lambda task, _: task.notes.append(1))),
    r"Windy\.step is overridden": maker(physics=Windy),
    r"Mine\.get_reward is not declared": maker(type("Mine", (Skate,), {"get_reward": lambda *_: 1.0})),
    r"Mine\.initialize_episode loads": maker(task_with(initialize_episode=lambda _, p: p.reload_from_xml_string(MJCF))),
    "uses sleep": with_mjcf('<option timestep="0.01"/>', '<option timestep="0.01"><flag sleep="enable"/></option>'),
    "uses flexes": with_mjcf("</worldbody>", f"{CLOTH}</worldbody>"),
}


@pytest.mark.parametrize("reason", LOOPED)
def test_what_does_not_hold_goes_to_the_loop_with_one_warning(reason):
    with pytest.warns(UserWarning, match=reason) as caught:
        envs = batch.build(LOOPED[reason], 3, 0)
        singles = [LOOPED[reason](seed) for seed in range(3)]
        for actions in random_actions(envs, 30, 3):
            time_step = envs.step(actions)
            for row, env in enumerate(singles):
                assert time_step.reward[row] == (env.step(actions[row]).reward or 0)
    [warning] = caught
    assert not envs.vectorized and str(warning.message).endswith(envs.why_looped) and warning.filename == __file__

    snapshot, actions = envs.snapshot(), random_actions(envs, 20, 3)
    expected = [envs.step(each).reward for each in actions]
    envs.restore(snapshot)
    np.testing.assert_array_equal([envs.step(each).reward for each in actions], expected)


LATE = {
    "after_step writes to the simulation": {"after_step": late(lambda _, p: p.data.qvel.fill(0))},
    "after_step writes into the model": {"after_step": late(lambda _, p: setattr(p.model.opt, "gravity", (0, 0, 0)))},
    "after_step raises .*read-only": {"after_step": late(lambda _, p: p.model.body_mass.fill(1))},
    "after_step .* advances": {"after_step": late(lambda _, p: p.forward())},
    r"after_step changes task\.notes": {"after_step": late(lambda task, _: task.notes.append(1))},
    r"after_step changes task\.best": {"after_step": late(lambda task, p: setattr(task, "best", p.time()))},
    r"after_step changes physics\.best": {"after_step": late(lambda _, p: setattr(p, "best", 1))},
    r"after_step raises .*has not kept data\.qacc": {"after_step": late(lambda _, p: p.data.qacc.sum())},
    "get_reward gives row": {"get_reward": lambda _, p: p.data.qpos[..., 0].max() if is_late(p) else p.time()},
}


@pytest.mark.parametrize("problem", LATE)
def test_what_the_trial_cannot_see_raises_when_it_happens(problem):
    envs = batch.build(maker(task_with(**LATE[problem])), 5, 0)
    assert envs.vectorized
    actions = random_actions(envs, 41, 5)
    for each in actions[:40]:
        envs.step(each)
    with pytest.raises(batch.FalseDeclarationError, match=f"Mine.{problem}"):
        envs.step(actions[40])


@pytest.mark.parametrize(("rows", "most_steps"), [(5, 7), (512, 1)])
def test_rows_are_still_compared_after_many_steps(rows, most_steps):
    def reward(task, physics):
        return physics.data.qpos[..., 2].max() if np.any(physics.data.time > 1.495) else physics.time()

    envs = batch.build(maker(task_with(get_reward=reward)), rows, 0)
    envs.step_limit = None
    for _ in range(150):  # of which the first resets
        envs.step(0)
    with pytest.raises(batch.FalseDeclarationError, match="get_reward gives row"):
        for _ in range(most_steps):
            envs.step(0)


def test_a_late_start_that_stores_on_the_physics_raises():
    def start(task, physics):
        task.notes.append(0)
        if len(task.notes) == 5:
            physics.goal = 1

    envs = batch.build(maker(task_with(initialize_episode=start)), 2, 0)
    for _ in range(4):
        envs.reset()
    with pytest.raises(batch.NotVectorizableError, match=r"physics\.goal is stored on the physics"):
        envs.reset()


def test_a_pose_that_is_read_only_now_and_then_is_right():
    make = maker(task_with(get_reward=lambda _, p: p.data.xpos[..., 3, 2] if is_late(p) else p.time()))
    envs = batch.build(make, 3, 0)
    assert envs.vectorized
    assert_batch_follows(envs, [make(seed) for seed in range(3)], 50)


def test_a_callback_gets_equal_rows_or_a_refusal():
    def damp(model, data):
        data.qfrc_passive[0] -= 20 * data.qvel[0]

    early = batch.build(maker(), 2, 0)
    early.reset()
    models = [maker()(seed) for seed in range(2)]
    plain_mujoco.set_mjcb_passive(damp)
    try:
        with pytest.raises(batch.NotVectorizableError, match="mjcb_passive was set after"):
            early.step(0)
        envs = batch.build(maker(), 2, 0)
        assert "mjcb_passive" in envs.why_looped
        assert_batch_follows(envs, models, 20)
    finally:
        plain_mujoco.set_mjcb_passive(None)


def test_a_subclass_with_its_own_starts_stays_vectorized():
    class Crouched(walker.PlanarWalker):
        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            self.drop = physics.data.qpos[0] = self.random.uniform(-0.3, 0)

    def make(seed):
        physics = walker.Physics.from_xml_string(*walker.get_model_and_assets())
        return control.Environment(physics, Crouched(1, seed), step_limit=9)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        envs = batch.build(make, 3, 0)
    assert envs.vectorized
    singles = [make(seed) for seed in range(3)]
    assert_batch_follows(envs, singles, 25)
    assert envs.task.drop.tolist() == [env.task.drop for env in singles]


def test_a_late_start_may_make_an_argument_of_ours_vary_by_row():
    class Faster(walker.PlanarWalker):
        episodes = 0

        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            self.episodes += 1
            if self.episodes > 12:
                self._move_speed = self.random.choice([0, 2])

    def make(seed):
        physics = walker.Physics.from_xml_string(*walker.get_model_and_assets())
        return control.Environment(physics, Faster(1, seed), step_limit=3)

    envs = batch.build(make, 3, 0)
    with pytest.warns(UserWarning, match=r"one environment at a time, .* because task\._move_speed"):
        assert_batch_follows(envs, [make(seed) for seed in range(3)], 70)


def test_a_hook_that_is_patched_later_is_checked():
    envs = suite.load_batch("cartpole", "swingup", 3, seed=0)
    envs.reset()
    envs.task.get_reward = lambda physics: np.linalg.norm(physics.data.qpos)
    with pytest.raises(batch.FalseDeclarationError, match="get_reward gives row"):
        envs.step(0)


def test_settings_that_every_row_is_given_stay_the_callers():
    def start(task, physics):
        physics.data.qpos[2] = task.settings.level * task.random.rand()

    def make(seed):
        env = maker(task)(seed)
        env.task.settings = settings
        return env

    task = task_with(initialize_episode=start, get_reward=lambda task, physics: task.settings.level + physics.time())
    settings = Curriculum(0.1)
    envs, singles = batch.build(make, 3, 0), [make(seed) for seed in range(3)]
    assert_batch_follows(envs, singles, 5)
    envs.restore(envs.snapshot())
    settings.level = 0.5
    assert_batch_follows(envs, singles, 70)
    assert envs.vectorized


def test_our_own_tasks_are_not_tried(monkeypatch):
    monkeypatch.setattr("mj_control.batch.verifier.verify", pytest.fail)
    for domain, tasks in suite.TASKS_BY_DOMAIN.items():
        assert suite.load_batch(domain, tasks[0], 2).why_looped is None


def test_a_write_between_steps_equals_that_of_a_single_environment_and_forward():
    def steer(task, action, physics):
        physics.set_control(action * physics.data.xpos[..., 3, :1])

    make = maker(task_with(before_step=steer))
    envs, singles = batch.build(make, 3, 0), [make(seed) for seed in range(3)]
    assert_batch_follows(envs, singles, 5)
    envs.physics.data.qpos[1, 0] = singles[1].physics.data.qpos[0] = 0.7
    singles[1].physics.forward()
    assert_batch_follows(envs, singles, 5)


def test_edits_of_the_batchs_task_reach_its_rows():
    def start(task, physics):
        task.goal = task.goal + task.scale * task.random.rand(2)

    task = task_with(
        initialize_episode=start, get_reward=lambda task, p: task.goal[..., 0] * task.scale, goal=0, scale=1
    )
    envs, singles = batch.build(maker(task), 3, 0), [maker(task)(seed) for seed in range(3)]
    assert_batch_follows(envs, singles, 3)
    envs.task.goal[1, 0] = singles[1].task.goal[0] = 5
    for env in (envs, *singles):
        env.task.scale = 2
    assert envs.vectorized
    assert_batch_follows(envs, singles, 70)
    envs.task.goal = np.zeros(7)
    with pytest.raises(ValueError, match="a value for each of the 3 environments"):
        envs.step(0)


def test_asking_a_looped_batch_for_its_specs_disturbs_no_row():
    noisy = {"get_observation": lambda task, physics: {"x": physics.position() + task.random.rand()}}
    make = maker(type("Noisy", (Skate,), noisy))
    envs = batch.build(make, 2, 0)
    envs.observation_spec(), envs.observation_meanings()
    assert_batch_follows(envs, [make(0), make(1)], 5)


def test_a_batch_has_read_its_files_by_the_time_it_is_built(tmp_path):
    def make(seed):
        (tmp_path / "parts").mkdir(exist_ok=True)
        (tmp_path / "parts/option.xml").write_text(f'<mujoco><option gravity="{seed} 0 -9"/></mujoco>')
        (tmp_path / "model.xml").write_text(
            MJCF.replace("<worldbody>", '<include file="parts/option.xml"/><worldbody>')
        )
        physics = mujoco.Physics.from_xml_path(tmp_path / "model.xml")
        for path in tmp_path.rglob("*.xml"):
            path.unlink()
        return control.Environment(physics, Skate(seed))

    envs, singles = batch.build(make, 3, 0), [make(seed) for seed in range(3)]
    assert_batch_follows(envs, singles, 10)
    np.testing.assert_array_equal(envs.render(16, 16), [env.physics.render(16, 16) for env in singles])
    singles[0].change_physics(size={"skate": 0.2})
    assert singles[0].physics.named.model.body_mass["skate"] == pytest.approx(1000 * 4 / 3 * np.pi * 0.2**3)
