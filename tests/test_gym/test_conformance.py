"""`check_task` passes the suite's tasks, and catches a task broken in each way."""

import itertools
import json
import types

import numpy as np
import pytest
from dm_env import specs
from helpers import every_task, run

from mj_control import gym, suite
from mj_control.mujoco.source import shared_textures
from mj_control.rl import control
from mj_control.suite import cartpole
from mj_control.utils import containers
from mj_control.utils.batching import batched


@every_task
def test_the_suite_passes_with_short_episodes(task):
    with shared_textures():  # which only saves time
        assert gym.check_task("-".join(task), steps=4) == []


@pytest.mark.parametrize("task", ["reacher-hard", "lqr-lqr_2_1"])
def test_whole_episodes_pass(task):
    assert gym.check_task(task) == []


def at_step(physics, step):
    return round(physics.time() / 0.01) == step


def with_extra(value):
    """Returns a task class that observes `value(task, physics)` too."""

    class Task(cartpole.Balance):
        def get_observation(self, physics):
            return {**super().get_observation(physics), "extra": value(self, physics)}

    return Task


def with_reward(value):
    return type("Task", (cartpole.Balance,), {"get_reward": lambda task, physics: value(physics)})


class OutOfBounds(cartpole.Balance):
    def get_observation(self, physics):
        return {"time": np.float64(physics.time())}

    def observation_spec(self, physics):
        return {"time": specs.BoundedArray((), float, 0, 0.045)}


class EndsAtOnce(cartpole.Balance):
    def get_termination(self, physics):
        return 0.0


class EndsWithABool(cartpole.Balance):
    def get_termination(self, physics):
        return physics.time() > 1


class RandomActionSpec(cartpole.Balance):
    def action_spec(self, physics):
        return specs.BoundedArray((1,), float, -1, np.random.default_rng().random())


ELSEWHERE = {}


class KeepsStateElsewhere(cartpole.Balance):
    def initialize_episode(self, physics):
        ELSEWHERE[id(self)] = itertools.count()

    def get_reward(self, physics):
        return float(next(ELSEWHERE.setdefault(id(self), itertools.count())))


@batched
class MixesRows(cartpole.Balance):
    def get_reward(self, physics):
        return np.mean(physics.data.qpos[..., 0])


class NeverEnds(control.Environment):
    def step(self, action):
        self._step_count = 0
        return super().step(action)


def check(task_class=cartpole.Balance, environment=control.Environment, seeded=True, limit=None):
    @cartpole.SUITE.add()
    def broken(time_limit=0.2, random=None):
        physics = cartpole.Physics.from_xml_string(*cartpole.get_model_and_assets())
        return environment(physics, task_class(False, False, random if seeded else None), limit or time_limit)

    return gym.check_task("cartpole-broken")


EXTRA = "observation['extra']"
FAULTS = {
    "shape": ({"task_class": with_extra(lambda _, p: np.zeros(1 + at_step(p, 3)))}, "specs", 3, EXTRA),
    "dtype": ({"task_class": with_extra(lambda _, p: np.zeros(1, "f" if at_step(p, 4) else "d"))}, "specs", 4, EXTRA),
    "bounds": ({"task_class": OutOfBounds}, "specs", 5, "observation['time']"),
    "list": ({"task_class": with_extra(lambda _, p: [1.0])}, "types", 0, EXTRA),
    "view": ({"task_class": with_extra(lambda _, p: p.data.qpos)}, "types", 1, EXTRA),
    "array reward": ({"task_class": with_reward(lambda p: np.ones(1))}, "types", 1, "reward"),
    "NaN": ({"task_class": with_extra(lambda _, p: np.nan if at_step(p, 7) else 0.0)}, "finite", 7, EXTRA),
    "infinite": ({"task_class": with_reward(lambda p: np.inf if at_step(p, 9) else 0.0)}, "finite", 9, "reward"),
    "raises": ({"task_class": with_reward(lambda p: 1 / (not at_step(p, 6)))}, "episode", 6, "<lambda>"),
    "ends at once": ({"task_class": EndsAtOnce}, "ending", 1, "step_type"),
    "bool ending": ({"task_class": EndsWithABool}, "types", 1, "discount"),
    "overruns": ({"environment": NeverEnds}, "ending", 20, "step_type"),
    "endless": ({"limit": np.inf}, "ending", 1000, "step_type"),
    "own limit": ({"limit": 0.2}, "ending", 5, "time_limit"),
    "unseeded": ({"seeded": False}, "seeding", 0, "observation['position']"),
    "noisy reward": ({"task_class": with_reward(lambda p: np.random.rand())}, "seeding", 1, "reward"),
    "random actions": ({"task_class": RandomActionSpec}, "seeding", 0, "action"),
    "hidden state": ({"task_class": KeepsStateElsewhere}, "snapshot", 11, "reward"),
    "mixed rows": ({"task_class": MixesRows}, "batch", 1, "reward"),
}


def test_the_unbroken_task_passes(registry):
    assert check() == []


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.vectorized
def test_a_fault_is_caught_at_its_step_and_key(fault, registry):
    breakage, *expected = FAULTS[fault]
    [failure] = check(**breakage)
    assert list(failure[:3]) == expected, failure


def test_the_command(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from mj_control.suite import cartpole\n"
        "@cartpole.SUITE.add()\n"
        "def unseeded(random=None): return cartpole.balance(0.1)\n"
    )
    command = "-m", "mj_control", "check", "cartpole-balance", "cartpole-unseeded", "--import", "mine.py", "--steps", 5
    result = run(*command, cwd=tmp_path)
    assert result.returncode == 1
    assert "ok    cartpole-balance\nFAIL  cartpole-unseeded  seeding: step 0, observation['position']" in result.stdout
    found = json.loads(run(*command, "--json", cwd=tmp_path).stdout)
    assert found["cartpole-balance"] == [] and found["cartpole-unseeded"][0]["check"] == "seeding"


def test_the_command_takes_a_domain():
    result = run("-m", "mj_control", "check", "Reacher", "reacher-easy", "cup", "--steps", 2)
    assert result.stdout == "ok    reacher-easy\nok    reacher-hard\nok    ball_in_cup-catch\n", result.stderr


def test_a_name_of_no_task_and_no_domain_is_refused(registry):
    with pytest.raises(suite.UnknownTaskError, match="Did you mean 'walker-walk'"):
        gym.tasks_named("walker-wlak")
    suite.register_domain("empty", types.SimpleNamespace(SUITE=containers.TaggedTasks()))
    with pytest.raises(suite.UnknownTaskError, match="has no tasks"):
        gym.tasks_named("empty")


def test_a_spec_that_needs_a_reset_is_not_blamed_on_a_step(registry):
    class WithGoal(cartpole.Balance):
        def initialize_episode(self, physics):
            self.goal = self.random.uniform(size=2)

        def get_observation(self, physics):
            return {"to_goal": self.goal - physics.position()}

    @cartpole.SUITE.add()
    def with_goal(random=None):
        physics = cartpole.Physics.from_xml_string(*cartpole.get_model_and_assets())
        return control.Environment(physics, WithGoal(False, False, random), time_limit=0.1)

    [failure] = gym.check_task("cartpole-with_goal")
    assert str(failure).startswith("specs: before the first reset, observation_spec: ") and "'goal'" in failure.problem
