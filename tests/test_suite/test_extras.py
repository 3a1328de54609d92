"""TD-MPC2's and URLB's tasks."""

import itertools
import json
import math
import re
import types

import extra_rewards
import gymnasium
import numpy as np
import pytest
from extra_rewards import all_rewards, visit_states
from foreign_arrays import assert_same, foreign_twins
from helpers import assert_batch_follows, assert_close, cli, flatten, random_actions, trace, write_sweep

from mj_control import evaluation, gym, suite
from mj_control.mujoco import fields
from mj_control.mujoco.source import shared_textures
from mj_control.suite import catalogue, walker
from mj_control.suite.extras import tdmpc2_reacher
from mj_control.utils import containers

EXTRAS = suite.TDMPC2 + suite.URLB
ONE_OF_EACH_DOMAIN = list(dict(EXTRAS).items())
# The task of the suite whose observations, dynamics and timing each domain shares.
BASES = {
    "ball_in_cup": "catch",
    "cheetah": "run",
    "fish": "swim",
    "hopper": "hop",
    "pendulum": "swingup",
    "quadruped": "walk",
    "reacher": "easy",
    "walker": "walk",
}

every_extra = pytest.mark.parametrize("task", EXTRAS, ids="-".join)
every_domain = pytest.mark.parametrize("task", ONE_OF_EACH_DOMAIN, ids="-".join)


@pytest.fixture(autouse=True)
def _quick_loading():
    with shared_textures():
        yield


def base_of(task):
    domain = task[0].partition("_")[2]
    return domain, BASES[domain]


@every_extra
def test_the_reward_is_its_formula_and_no_namesakes(task):
    env, domain = suite.load(*task, seed=0), base_of(task)[0]
    env.reset()
    visits = [
        (env.task.get_reward(env.physics), all_rewards(domain, env.physics)) for _ in visit_states(domain, env.physics)
    ]
    paid = np.array([reward for reward, _ in visits])
    assert np.ptp(paid) > 0.6
    for other in visits[0][1]:
        error = np.abs(paid - [formulas[other] for _, formulas in visits]).max()
        # Reachers that differ only in their links have one formula.
        same = other[1][-4:] == task[1][-4:] if domain == "reacher" else other == task
        assert error < 1e-12 if same else error > 0.1, other
    if task[0] in ("tdmpc2_cheetah", "tdmpc2_hopper", "tdmpc2_walker"):
        with np.load(extra_rewards.RECORDED) as recorded:
            np.testing.assert_allclose(paid, recorded["-".join(task)], rtol=0, atol=1e-12)


@every_extra
@pytest.mark.vectorized
def test_a_batch_and_foreign_arrays_pay_the_same_bits(task):
    env, domain = suite.load(*task, seed=0), base_of(task)[0]
    envs = suite.load_batch(*task, 12, seed=0, num_threads=1)
    assert envs.vectorized
    env.reset(), envs.reset()
    snapshots, expected = [], []
    for _ in visit_states(domain, env.physics, 12):
        foreign_task, foreign_physics = foreign_twins(env.task, env.physics)
        assert_same(foreign_task.get_reward(foreign_physics), env.task.get_reward(env.physics))
        snapshots.append(env.snapshot())
        expected.append(env.task.get_reward(env.physics))
    for row, snapshot in enumerate(snapshots):
        envs.restore(snapshot, np.arange(12) == row)
    assert envs.task.get_reward(envs.physics).tolist() == expected


@every_extra
def test_the_meanings_and_the_stated_formula_are_true(task):
    env = suite.load(*task, seed=0)
    size, meanings = flatten(env.reset().observation).size, env.observation_meanings().values()
    assert sum(len(meaning.elements) for meaning in meanings) == size and all(m.description for m in meanings)
    stated = env.task.get_reward.__doc__ if "get_reward" in vars(type(env.task)) else "*".join(env.reward_terms())
    for _ in visit_states(base_of(task)[0], env.physics, 20):
        value = eval(stated.replace("`", "").replace("×", "*"), env.task.get_reward_terms(env.physics))
        assert value == pytest.approx(env.task.get_reward(env.physics), abs=1e-15)
    assert env.step_limit == 1000 and "mj_control/{}-{}-v0".format(*task) in gymnasium.registry


def start_in_the_cup(task, physics):
    chance = task.random.uniform(0, 1)
    while True:
        physics.named.data.qpos["ball_x"] = task.random.uniform(-0.2, 0.2)
        physics.named.data.qpos["ball_z"] = task.random.uniform(0.2, 0.5)
        physics.after_reset()
        if physics.data.ncon == 0 and (physics.in_target() or chance < 0.1):
            return


def start_clear_of_the_boxes(task, physics):
    while True:
        type(task).initialize_episode(task, physics)
        physics.after_reset()
        if extra_rewards.gap(physics.data.ptr, "target") >= 0.08:
            return


def built_on_dm_control(reference, task, seed):
    """Returns dm_control's environment for the base task, with the extra one's start. A reacher needs our model."""
    domain, name = base_of(task)
    env = reference.load(domain, task[1][-4:] if domain == "reacher" else name, {"random": seed})
    if domain == "reacher":
        model = tdmpc2_reacher.make_model(3 if "three" in task[1] else 4)
        env.physics.reload_from_xml_string(model, suite.common.ASSETS)
    if start := {"ball_in_cup": start_in_the_cup, "fish": start_clear_of_the_boxes}.get(domain):
        env.task.initialize_episode = types.MethodType(start, env.task)
    return env


@every_extra
def test_episodes_are_dm_controls_with_the_formulas_reward(reference, task, episodes=None, steps=10):
    seed, domain = EXTRAS.index(task), base_of(task)[0]
    ours, theirs = suite.load(*task, seed=seed), built_on_dm_control(reference, task, seed)
    assert (ours.action_spec(), ours.control_timestep()) == (theirs.action_spec(), theirs.control_timestep())
    assert repr(ours.observation_spec()) == repr(theirs.observation_spec())
    for actions in random_actions(ours, episodes or (30 if domain in ("ball_in_cup", "fish") else 2), steps):
        assert_close(ours.reset(), theirs.reset())
        for action in actions:
            expected = theirs.step(action)
            assert_close(ours.step(action), expected._replace(reward=all_rewards(domain, theirs.physics)[task]))


@every_domain
def test_the_checks_pass(task):
    assert gym.check_task("-".join(task), steps=4) == []


@pytest.mark.parametrize("legacy_step", [True, False])
def test_the_angular_momentum_survives_batches_and_snapshots(legacy_step):
    """No other task reads that field, which MuJoCo fills only on the way to a sensor."""
    task, options = ("urlb_walker", "flip"), {"environment_kwargs": {"legacy_step": legacy_step}}
    envs = suite.load_batch(*task, 3, seed=0, **options)
    singles = [suite.load(*task, seed=seed, **options) for seed in range(3)]
    assert_batch_follows(envs, singles, 20)
    fresh = suite.load(*task, **options)
    fresh.restore(envs.snapshot(1))
    assert fresh.physics.data.subtree_angmom.tolist() == singles[1].physics.data.subtree_angmom.tolist()
    np.testing.assert_array_equal(*(trace(env, random_actions(env, 5)) for env in (fresh, singles[1])))


@pytest.mark.parametrize(
    ("task", "floor"),
    [
        (("tdmpc2_ball_in_cup", "spin"), None),
        (("tdmpc2_cheetah", "jump"), [200, 0.8, 0.5]),
        (("tdmpc2_hopper", "flip"), None),
        (("tdmpc2_pendulum", "spin"), None),
        (("tdmpc2_walker", "flip"), [500, 0.8, 0.2]),
        (("urlb_cheetah", "flip"), [200, 0.8, 0.5]),
        (("urlb_hopper", "flip"), [100, 1, 0.2]),
        (("urlb_quadruped", "roll_fast"), None),
        (("urlb_walker", "flip"), None),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_a_model_is_the_suites_but_for_its_floor(task, floor):
    ours, plain = (suite.load(*each).physics.model.ptr for each in (task, base_of(task)))
    if floor:
        assert plain.geom_size[0].tolist() != floor
        plain.geom_size[0] = floor
    names = [name for name in fields.MODEL_EXTENTS if name != "tex_data"] + [f"opt.{name}" for name in fields.OPTIONS]
    for name in [*names, "stat.extent", "stat.center"]:
        np.testing.assert_array_equal(fields.read_field(ours, name), fields.read_field(plain, name), err_msg=name)


def test_the_fishs_boxes():
    model = suite.load("tdmpc2_fish", "obstacles").physics.model
    assert list(model.names_of("geom")[:6]) == ["ground", "wall0", "wall1", "wall2", "wall3", "target"]
    assert model.geom_pos[1:5].tolist() == [
        [-0.15, -0.15, 0.1],
        [0.15, -0.15, 0.1],
        [0.15, 0.15, 0.1],
        [-0.15, 0.15, 0.1],
    ]
    assert model.geom_size[1:5].tolist() == [[0.05, 0.05, 0.1]] * 4
    assert set(model.geom_matid[1:5]) == {model.name2id("self", "material")}
    assert [model.stat.extent, *model.stat.center] == pytest.approx([0.71247, 0, 0.08376, 0.08624], abs=5e-6)


@pytest.mark.parametrize(("name", "links", "length"), [("three_easy", 3, 0.09), ("four_hard", 4, 0.06)])
def test_the_reachers_chains(name, links, length):
    physics = suite.load("tdmpc2_reacher", name).physics
    model, arms = physics.model, range(links - 1)
    assert list(model.names_of("body")) == ["world", *(f"arm{i}" for i in arms), "hand", "finger"]
    assert list(model.names_of("geom")[-links - 1 :]) == list(model.names_of("body")[1:])
    assert (
        list(model.names_of("joint")) == list(model.names_of("actuator")) == [*(f"shoulder{i}" for i in arms), "wrist"]
    )
    assert model.body_parentid.tolist() == [0, *range(links + 1)] and model.actuator_trnid[:, 0].tolist() == [
        *range(links)
    ]
    assert model.body_pos[1:].tolist() == [[0, 0, 0.01]] + [[length, 0, 0]] * links
    assert model.geom_size[-links - 1 :, :2].tolist() == [[0.01, length / 2]] * len(arms) + [[0.01, 0.05], [0.01, 0]]
    assert model.geom_pos[-links - 1 :, 0].tolist() == [length / 2] * len(arms) + [0.05, 0]
    assert model.jnt_limited.tolist() == [False] + [True] * len(arms)
    np.testing.assert_allclose(np.degrees(model.jnt_range[1:]), [[-80, 80]] * len(arms))
    assert model.jnt_axis.tolist() == [[0, 0, 1]] * links and model.dof_damping.tolist() == [0.01] * links
    assert (
        model.actuator_gear[:, 0].tolist() == [0.05] * links and model.actuator_ctrlrange.tolist() == [[-1, 1]] * links
    )
    if links == 3:
        physics.data.qpos[1:] = math.radians(80)
        physics.forward()
        assert math.hypot(*physics.named.data.xpos["finger"][:2]) == pytest.approx(0.121, abs=5e-4)


def test_a_start_is_in_the_cup_unless_its_first_draw_is_below_a_tenth():
    env = suite.load("tdmpc2_ball_in_cup", "spin")
    draws = {seed: np.random.RandomState(seed).uniform() for seed in range(2000)}
    in_cup = {False: [], True: []}
    for seed in (seed for seed, draw in draws.items() if abs(draw - 0.1) < 0.005):
        env.reset(seed=seed)
        in_cup[draws[seed] >= 0.1].append(env.physics.in_target())
    assert np.mean(in_cup[False]) < 0.3 and np.mean(in_cup[True]) == 1


def test_the_lists():
    assert (len(suite.TDMPC2), len(suite.URLB), len(suite.ALL_TASKS)) == (28, 11, 51)
    assert suite.tasks_tagged(None) == suite._get_tasks(None) == suite.ALL_TASKS
    assert list(suite.domains()) == list(suite._DOMAINS) == list(suite.TASKS_BY_DOMAIN)
    assert suite.tasks_tagged(None, extras=True) == suite.ALL_TASKS + EXTRAS
    assert (suite.tasks_tagged("tdmpc2"), suite.tasks_tagged("urlb")) == (suite.TDMPC2, suite.URLB)
    in_the_paper = """
        walker-stand walker-walk walker-run cheetah-run reacher-easy reacher-hard acrobot-swingup pendulum-swingup
        cartpole-balance cartpole-balance-sparse cartpole-swingup cartpole-swingup-sparse cup-catch finger-spin
        finger-turn-easy finger-turn-hard fish-swim hopper-stand hopper-hop walker-walk-backwards walker-run-backwards
        cheetah-run-backwards cheetah-run-front cheetah-run-back cheetah-jump hopper-hop-backwards reacher-three-easy
        reacher-three-hard cup-spin pendulum-spin
    """
    names = ["tdmpc2-" * (index >= 19) + name for index, name in enumerate(in_the_paper.split())]
    assert tuple(map(suite.parse_task, names)) == suite.MT30


def test_names_are_read_loosely_but_need_their_papers_prefix():
    for form in ("{}-{}", "{}_{}", "dmc:{} {}", "mj_control/{}-{}-v0"):
        assert tuple(suite.parse_task(form.format(*task).upper()) for task in EXTRAS) == EXTRAS
    assert suite.canonical_domain("TDMPC2 cup") == "tdmpc2_ball_in_cup"
    assert gym.tasks_named("urlb_walker") == ["urlb_walker-flip"]
    for attempt in (lambda: suite.parse_task("walker_flip"), lambda: suite.load("walker", "flip")):
        with pytest.raises(ValueError, match="'tdmpc2_walker-flip' or 'urlb_walker-flip'"):
            attempt()
    with pytest.raises(ValueError, match="Did you mean 'headstand'"):
        suite.load("tdmpc2_walker", "head_stand")


def test_a_users_own_copy_works_beside_ours(registry):
    ours = suite.find_factory("tdmpc2_walker", "run_backwards")

    @walker.SUITE.add("custom", "tdmpc2")
    def run_backwards(random=None):
        return walker.stand(random=random)

    suite.ALL_TASKS += suite._get_tasks("custom")
    suite.TASKS_BY_DOMAIN = suite._get_tasks_by_domain(suite.ALL_TASKS)
    assert len(suite.ALL_TASKS) == 52 and len(suite.TASKS_BY_DOMAIN) == len(suite._DOMAINS) and len(suite.TDMPC2) == 28
    assert suite.find_factory(*suite.parse_task("walker-run-backwards")) is run_backwards
    assert suite.find_factory(*suite.parse_task("tdmpc2-walker-run-backwards")) is ours
    assert suite.tasks_tagged("tdmpc2") == (("walker", "run_backwards"),)


@pytest.mark.parametrize("domain", ["urlb_cheetah", "URLBCheetah"])
def test_a_users_domain_with_such_a_name_comes_first(registry, monkeypatch, domain):
    ours = "mj_control/urlb_cheetah-flip-v0"
    monkeypatch.setitem(gymnasium.registry, ours, gymnasium.spec(ours))  # to be put back
    mine = types.SimpleNamespace(SUITE=containers.TaggedTasks())

    @mine.SUITE.add()
    def flip(random=None):
        """Mine."""
        return walker.stand(1, random)

    suite.register_domain(domain, mine)
    assert (
        suite.parse_task("urlb cheetah flip") == (domain, "flip") and suite.canonical_domain("urlb cheetah") == domain
    )
    assert catalogue.summarize(domain, "flip")["description"] == "Mine."
    assert gymnasium.make(f"mj_control/{domain}-flip-v0").spec.max_episode_steps == 40
    assert suite.is_built_in(suite.find_factory(*suite.parse_task("urlb_cheetah-run_backward")))


def test_fingerprints_tell_the_tasks_apart():
    assert len({suite.load(*task).fingerprint() for task in (*EXTRAS, *BASES.items())}) == 39 + len(BASES)


def test_the_benchmarks():
    mt30, urlb = evaluation.benchmark_spec("mt30"), evaluation.benchmark_spec("urlb")
    assert mt30.tasks == ["-".join(task) for task in suite.MT30]
    by_domain = itertools.groupby((re.sub("^urlb_", "", task).split("-") for task in urlb.tasks), lambda pair: pair[0])
    assert {domain: [name for _, name in pairs] for domain, pairs in by_domain} == {
        "walker": ["stand", "walk", "run", "flip"],
        "quadruped": ["walk", "run", "stand", "jump"],
    }
    assert mt30.config("tdmpc2_cup-spin") == suite.EnvConfig("tdmpc2_ball_in_cup-spin", pixels=False, action_repeat=2)
    assert urlb.config("urlb_walker-flip") == suite.EnvConfig("urlb_walker-flip", pixels=False, action_repeat=1)


def test_urlbs_quadruped_is_seen_through_the_published_camera():
    names = "urlb_quadruped-stand", "quadruped-walk"
    np.testing.assert_array_equal(
        *(flatten(suite.EnvConfig(name, pixels=True).load(0).reset().observation) for name in names)
    )


def test_a_sweep_takes_a_whole_domain(project):
    sweep = evaluation.Sweep(write_sweep(environment="urlb_hopper", task=None))
    assert [run.task for run in sweep.status()] == gym.tasks_named("urlb_hopper")


def test_the_command_lists_them():
    listed = json.loads(cli("list", "--extras", "--json").stdout)
    assert [entry["task"] for entry in listed] == ["-".join(task) for task in suite.ALL_TASKS + EXTRAS]
    assert all(entry["description"] for entry in listed)
