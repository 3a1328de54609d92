"""The Gymnasium environments, against the suite's own, `SyncVectorEnv`, and Gymnasium's checker and wrappers."""

import copy
import pickle
import types

import av
import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from helpers import FIRST_OF_EACH_DOMAIN, AutoresetMode, flatten, run_code

from mj_control import evaluation, gym, rendering, suite
from mj_control.suite import base, cartpole, lqr_solver
from mj_control.utils import containers

pytestmark = pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized|no display)")

PIXELS = {"pixels": True, "height": 12, "width": 16}


def test_importing_registers_every_task_and_compiles_nothing():
    run_code("""
        import types, mujoco
        from mj_control import suite
        from mj_control.utils.containers import TaggedTasks

        mine = types.SimpleNamespace(SUITE=TaggedTasks())
        @mine.SUITE.add()
        def task(random=None): raise AssertionError("loaded")
        suite.register_domain("mine", mine)
        suite.load = mujoco.MjModel = mujoco.MjSpec = None

        import gymnasium, mj_control.gym
        ours = {name for name in gymnasium.registry if name.startswith("mj_control/")}
        assert ours == {f"mj_control/{d}-{t}-v0" for d, t in suite.ALL_TASKS + suite.TDMPC2 + suite.URLB}
        assert len(ours) == 91
    """)


@pytest.mark.parametrize(("options", "steps"), [({}, 1000), ({"task_kwargs": {"time_limit": 12}}, 1200)])
@pytest.mark.needs("gymnasium", "1.1")
def test_gymnasiums_own_make_gives_the_tasks_length(options, steps):
    env = gymnasium.make("mj_control/cartpole-balance-v0", **options)
    assert env.spec.max_episode_steps == length_of_an_episode(env) == steps
    assert gymnasium.make_vec("mj_control/cartpole-balance-v0", 2, **options).spec.max_episode_steps == steps
    assert gymnasium.make("mj_control/lqr-lqr_2_1-v0").spec.max_episode_steps is None


@pytest.mark.needs("gymnasium", "1.1")
def test_tasks_added_later_are_registered_with_their_own_length(registry):
    domain = types.SimpleNamespace(SUITE=containers.TaggedTasks())
    suite.register_domain("late", domain)

    @domain.SUITE.add()
    def long(random=None):
        return cartpole.balance(12, random)

    assert gymnasium.make("mj_control/late-long-v0").spec.max_episode_steps == 1200
    assert gymnasium.make_vec("mj_control/late-long-v0", 2).spec.max_episode_steps == 1200


@pytest.mark.parametrize("task", FIRST_OF_EACH_DOMAIN, ids="-".join)
def test_episodes_are_the_suites(task):
    env = gym.make("dmc:{}-{}".format(*task), seed=3, max_episode_steps=4)
    original = suite.load(*task, seed=3, environment_kwargs={"step_limit": 4})
    for _ in range(2):
        observation, _ = env.reset()
        expected = original.reset()
        while True:
            assert observation in env.observation_space
            assert list(observation) == list(env.observation_space) == sorted(expected.observation)
            for key, value in expected.observation.items():
                np.testing.assert_array_equal(observation[key], np.atleast_1d(value), strict=True)
            if expected.last():
                break
            action = env.action_space.sample()
            observation, reward, terminated, truncated, _ = env.step(action)
            expected = original.step(action)
            assert type(reward) is float and reward == expected.reward
            assert terminated is False and truncated is expected.last()


def test_a_seed_makes_sampled_runs_identical():
    def play(seed):
        env = gym.make("dmc:walker-walk", seed=seed, flat_observation=True)
        return np.array([env.reset()[0]] + [env.step(env.action_space.sample())[0] for _ in range(5)])

    assert (play(0) == play(0)).all() and (play(0)[0] != play(1)[0]).any()


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("walker-walk", {}),
        ("lqr-lqr_2_1", {}),
        ("quadruped-walk", {"flat_observation": True, "float32": True, "scale_actions": True}),
        ("hopper-hop", {"float32": True, "action_repeat": 2}),
        ("cartpole-swingup", {**PIXELS, "frame_stack": 3, "flat_observation": True}),
        ("reacher-easy", {**PIXELS, "pixels_only": False, "channels_first": False}),
    ],
)
def test_gymnasiums_checker(task, options, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    check_env(gymnasium.make(f"mj_control/{task}-v0", **options).unwrapped)


def test_flat_float32_observations():
    env = gym.make("walker-walk", seed=0, flat_observation=True, float32=True)
    expected = suite.load("walker", "walk", seed=0).reset().observation
    np.testing.assert_array_equal(env.reset()[0], flatten(expected).astype(np.float32), strict=True)
    assert env.action_space.dtype == np.float32


def test_scaled_actions_reach_the_actuators_bounds():
    env, spec = gym.make("quadruped-walk", scale_actions=True), suite.load("quadruped", "walk").action_spec()
    env.reset()
    for action, bound in ((env.action_space.low, spec.minimum), (env.action_space.high, spec.maximum)):
        assert (abs(action) == 1).all()
        env.step(action)
        np.testing.assert_allclose(env.unwrapped.dm_env.physics.data.ctrl, bound, atol=1e-15)


def test_lqr_terminates_when_it_converges():
    env, envs = gym.make("lqr-lqr_2_1", seed=0, flat_observation=True), gym.make_vec("lqr-lqr_2_1", 1, seed=0)
    assert env.spec.max_episode_steps is None
    (state, _), _ = env.reset(), envs.reset()
    gain, terminated, truncated = lqr_solver.solve(env.unwrapped.dm_env)[1], False, False
    while not (terminated or truncated):
        flags = envs.step([gain @ state])[2:4]
        state, _, terminated, truncated, _ = env.step(gain @ state)
    assert terminated is True and truncated is False and np.array_equal(flags, [[True], [False]])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(gain @ state)


@pytest.mark.parametrize(
    ("options", "steps"),
    [({"action_repeat": 8}, 125), ({"task_kwargs": {"time_limit": 10.5}}, 1050), ({"max_episode_steps": 1100}, 1100)],
)
def test_make_gives_episodes_their_true_length(options, steps):
    env, envs = gym.make("cartpole-balance", **options), gym.make_vec("cartpole-balance", 1, **options)
    assert env.spec.max_episode_steps == envs.spec.max_episode_steps == steps
    env.reset(), envs.reset()
    expected = [False] * (steps - 1) + [True]
    assert [env.step([0])[3] for _ in range(steps)] == [envs.step([[0]])[3][0] for _ in range(steps)] == expected


def length_of_an_episode(env, most=1300):
    env.reset()
    action = np.zeros(env.action_space.shape)
    return next((step for step in range(1, most) if np.any(env.step(action)[3])), None)


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({"max_episode_steps": 7}, 7),
        ({"max_episode_steps": 1100}, 1100),
        ({"max_episode_steps": -1}, None),
        ({"max_episode_steps": 130, "action_repeat": 8}, 130),
        ({"task_kwargs": {"time_limit": 10.5}}, 1050),
    ],
)
def test_a_spec_keeps_the_length(options, steps):
    env, envs = gym.make("cartpole-balance", **options), gym.make_vec("cartpole-balance", 2, **options)
    for again in (gymnasium.make(env.spec), gymnasium.make_vec(envs.spec), gymnasium.make_vec(env.spec, 2)):
        assert length_of_an_episode(again) == again.spec.max_episode_steps == steps
    assert gymnasium.spec("mj_control/cartpole-balance-v0").kwargs == {"task": "cartpole-balance"}


def test_a_short_spec_can_be_lengthened_again():
    spec = gym.make("cartpole-balance", max_episode_steps=3).spec
    assert length_of_an_episode(gymnasium.make(spec, max_episode_steps=9)) == 9


@pytest.mark.parametrize("task", ["cartpole-swingup", "lqr-lqr_2_1"])  # lqr draws its model from the seed too
@pytest.mark.parametrize("seed", [2**32 - 2, np.uint64(2**64 - 1), 2**100])
def test_large_seeds_give_the_same_in_single_and_vector_environments(task, seed):
    def play(env, **seeding):
        first = env.reset(**seeding)[0]
        return np.concatenate([first, env.step(np.ones(env.action_space.shape))[0], env.reset()[0]], axis=-1)

    options, seeds = {"flat_observation": True}, [int(seed) + row for row in range(3)]
    expected = np.array([play(gym.make(task, each, **options)) for each in seeds])
    assert len(np.unique(expected, axis=0)) == 3
    np.testing.assert_array_equal(play(gym.make(task, **options), seed=seeds[2]), expected[2])
    np.testing.assert_array_equal(play(gym.make_vec(task, 3, seed, **options)), expected)
    np.testing.assert_array_equal(play(gym.make_vec(task, 3, **options), seed=seed), expected)
    np.testing.assert_array_equal(play(gym.make_vec(task, 3, **options), seed=seeds[::-1]), expected[::-1])
    np.testing.assert_array_equal(
        play(gym.make_vec(task, 3, seed, **options), seed=[None, seeds[0], None]), expected[[0, 0, 2]]
    )


def test_seeds_that_fit_are_kept_and_the_high_bits_of_others_count():
    env = gym.make("cartpole-swingup", flat_observation=True)
    expected = suite.load("cartpole", "swingup", seed=2**32 - 1).reset().observation
    np.testing.assert_array_equal(env.reset(seed=2**32 - 1)[0], flatten(expected))
    assert len({env.reset(seed=5 + high * 2**32)[0].tobytes() for high in range(3)}) == 3


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize("keyword", ["frameskip", "from_pixels"])
def test_an_unknown_keyword_has_the_wording_after_which_torchrl_tries_again(make, keyword):
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'"):
        make("mj_control/cheetah-run-v0", **{keyword: 1})


def test_the_quadruped_is_seen_through_camera_2_everywhere(tmp_path, monkeypatch):
    env = gym.make("quadruped-walk", seed=0, render_mode="rgb_array", pixels=True, height=16, width=16)
    observed, physics = env.reset()[0]["pixels"], env.unwrapped.dm_env.physics
    first, third = (physics.render(16, 16, camera) for camera in (0, 2))
    assert (first != third).any()
    np.testing.assert_array_equal(observed.transpose(1, 2, 0), third)
    np.testing.assert_array_equal(env.render(), physics.render(240, 320, 2))

    evaluated = suite.wrappers.from_pixels(suite.load("quadruped", "walk", seed=0), 16, 16, frame_stack=1)
    np.testing.assert_array_equal(evaluated.reset().observation["pixels"].transpose(1, 2, 0), third)

    filmed = []
    monkeypatch.setattr(rendering, "write_video", lambda path, frames, fps: filmed.extend(frames))
    bare = suite.load("quadruped", "walk", seed=0)
    evaluation.record_episode(bare, lambda _: np.zeros(12), tmp_path / "film.mp4", 16, 16, max_steps=1)
    np.testing.assert_array_equal(filmed, [third])


def test_render_modes(monkeypatch):
    env = gym.make("walker-walk", seed=0, render_mode="rgb_array", action_repeat=2)
    env.reset()
    physics = env.unwrapped.dm_env.physics
    np.testing.assert_array_equal(env.render(), physics.render(240, 320, 0), strict=True)
    assert env.metadata["render_fps"] == 20 and "render_fps" not in gym.Env.metadata
    envs = gym.make_vec("walker-walk", 2, seed=0, render_mode="depth_array")
    envs.reset()
    np.testing.assert_array_equal(envs.render()[0], physics.render(240, 320, 0, depth=True), strict=True)

    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.warns(UserWarning, match="no display"):
        gym.make("walker-walk", render_mode="human").reset()


def test_human_mode_opens_a_window_and_changes_nothing(display):
    code = """
        import time
        from mj_control import gym
        shown, hidden = (gym.make("reacher-easy", seed=0, render_mode=mode) for mode in ("human", None))
        shown.reset(), hidden.reset()
        started = time.monotonic()
        for _ in range(50):
            assert shown.step([1, 1])[0]["position"].tolist() == hidden.step([1, 1])[0]["position"].tolist()
        assert time.monotonic() - started > 0.85  # 50 steps are a second, and it may catch up by a tenth
        assert shown.unwrapped._window._viewer.is_running()
        shown.close()
    """
    run_code(code, DISPLAY=display)


@pytest.mark.needs("gymnasium", "1.1")
def test_an_environment_pickles_in_mid_episode():
    env = gym.make("reacher-easy", seed=0, **PIXELS, frame_stack=2)
    env.reset()
    twin = pickle.loads(pickle.dumps(env))
    assert data_equivalence(twin.step([1, 1]), env.step([1, 1]), exact=True)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("dmc:locomotion-rodent_escape_bowl", {}, "not part of the Control Suite"),
        ("dmc:walker-wlak", {}, "Did you mean 'walker-walk'"),
        ("walker-walk", {"flat_obs": True}, "Did you mean 'flat_observation'"),
        ("walker-walk", {"frame_stack": 3}, "needs pixels=True"),
        ("walker-walk", {"seed": -1}, "of at least 0"),
    ],
)
def test_mistakes_are_named(name, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gym.make(name, **options)


class Fragile(cartpole.Balance):
    """Its rows terminate at different times."""

    def get_termination(self, physics):
        return base.terminate_if(abs(physics.data.qvel[0]) > 0.15)


@pytest.fixture
def fragile(registry):
    @cartpole.SUITE.add()
    def fragile(random=None):
        env = cartpole.balance(0.07)
        return type(env)(env.physics, Fragile(False, False, random), 0.07)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("walker-walk", {"environment_kwargs": {"step_limit": 6}}),
        ("lqr-lqr_2_1", {"max_episode_steps": 5, "flat_observation": True, "float32": True}),
        ("quadruped-walk", {"max_episode_steps": 5, "scale_actions": True}),
        ("reacher-easy", {**PIXELS, "frame_stack": 2, "action_repeat": 2, "environment_kwargs": {"step_limit": 9}}),
        ("cartpole-fragile", {"max_episode_steps": 4}),
    ],
)
@pytest.mark.needs("gymnasium", "1.1")
def test_the_vector_environment_equals_sync_vector_env(task, options, mode, fragile):
    name = f"mj_control/{task}-v0"
    ours = gymnasium.make_vec(name, 3, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(name, 3, "sync", {"autoreset_mode": mode}, **options)
    assert type(ours) is gym.VectorEnv and ours.metadata["autoreset_mode"] is mode
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)

    def both_reset(seed=None, mask=None):
        options = {} if mask is None else {"reset_mask": mask}
        assert data_equivalence(ours.reset(seed=seed, options=options), theirs.reset(seed=seed, options=dict(options)))
        assert mask is None or "reset_mask" in options

    both_reset(seed=7)
    ours.action_space.seed(0)
    endings = 0
    for step in range(20):
        actions = ours.action_space.sample()
        result = ours.step(actions)
        observations, rewards, *rest = theirs.step(actions)
        rewards = rewards.astype(np.float32 if options.get("float32") else np.float64)
        assert data_equivalence(result, (observations, rewards, *rest), exact=True), step
        assert result[0] in ours.observation_space
        done = result[2] | result[3]
        endings += done.sum()
        if mode is AutoresetMode.DISABLED and done.any():
            both_reset(mask=done)
        if step in (1, 10):  # puts the rows out of step
            both_reset([5, 0, None] if step == 1 else None, np.array([False, True, True]))
    assert endings >= 6


def test_stepping_an_ended_row_is_refused_without_autoreset():
    envs = gym.make_vec("cartpole-balance", 2, max_episode_steps=1, autoreset_mode="Disabled")
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(0)
    envs.reset(), envs.step(0)
    with pytest.raises(gymnasium.error.ResetNeeded, match="reset_mask"):
        envs.step(0)


def test_divergence_can_terminate():
    options = {"environment_kwargs": {"on_divergence": "end"}}
    env, envs = gym.make("lqr-lqr_2_1", **options), gym.make_vec("lqr-lqr_2_1", 2, **options)
    env.reset(), envs.reset()
    assert env.step([1e12])[2:] == (True, False, {"diverged": True})
    _, _, terminated, _, info = envs.step([[0], [1e12]])
    assert terminated.tolist() == info["diverged"].tolist() == [False, True]


@pytest.mark.needs("gymnasium", "1.3")
def test_gymnasiums_wrappers(tmp_path):
    options = {"seed": 0, "max_episode_steps": 10, "flat_observation": True, "render_mode": "rgb_array"}
    results = []
    for wrappers, env in (
        (gymnasium.wrappers, gym.make("walker-walk", **options)),
        (gymnasium.wrappers.vector, gym.make_vec("walker-walk", 2, **options)),
    ):
        folder = tmp_path / wrappers.__name__
        env = wrappers.RecordVideo(wrappers.NormalizeObservation(wrappers.RecordEpisodeStatistics(env)), str(folder))
        env.reset()
        steps = [env.step(np.ones(env.action_space.shape)) for _ in range(10)]
        env.close()
        episode = steps[-1][4]["episode"]
        np.testing.assert_allclose(episode["r"], sum(step[1] for step in steps))
        assert np.all(episode["l"] == 10) and abs(steps[-1][0]).max() < 10
        with av.open(next(folder.glob("*.mp4"))) as video:
            assert video.streams.video[0].average_rate == 40 and video.streams.video[0].frames >= 10
        results.append(np.ravel(episode["r"])[0])
    assert results[0] == results[1]


@pytest.mark.parametrize("task", suite.BENCHMARKING, ids="-".join)
@pytest.mark.needs("gymnasium", "1.1")
def test_a_flattened_observation_is_shimmys(task, reference):
    import shimmy  # noqa: F401

    ours, theirs = (gymnasium.make("{}/{}-{}-v0".format(owner, *task)) for owner in ("mj_control", "dm_control"))
    assert list(ours.observation_space) == list(theirs.observation_space)
    ours, theirs = (gymnasium.wrappers.FlattenObservation(env).reset(seed=0)[0] for env in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_a_flat_observation_keeps_dm_controls_order():
    observation, _ = gym.make("walker-walk", seed=0, flat_observation=True).reset()
    np.testing.assert_array_equal(observation, flatten(suite.load("walker", "walk", seed=0).reset().observation))


@pytest.mark.parametrize("is_vector", [False, True])
@pytest.mark.parametrize("copied", [lambda env: env, copy.deepcopy], ids=["itself", "copy"])
def test_the_spec_follows_the_physics(is_vector, copied):
    remake = gymnasium.make_vec if is_vector else gymnasium.make
    first = gym.make_vec("cartpole-swingup", 2) if is_vector else gym.make("cartpole-swingup")
    before = remake(first.spec).unwrapped.dm_env.fingerprint()  # the wrappers now have copies of the spec
    env = copied(first)
    env.unwrapped.dm_env.change_physics(mass={"pole_1": 2}, scale=True)
    env.unwrapped.dm_env.randomize_physics(damping={"*": (0.1, 0.2)})
    for spec in (env.spec, pickle.loads(pickle.dumps(env.spec)), type(env.spec).from_json(env.spec.to_json())):
        again = remake(spec).unwrapped
        assert again.config == env.unwrapped.config
        assert again.dm_env.fingerprint() == env.unwrapped.dm_env.fingerprint() != before
    assert env is first or "physics" not in first.spec.kwargs


def test_a_config_makes_the_environment_that_it_loads():
    config = suite.EnvConfig("quadruped-walk", action_repeat=2, step_limit=5, scale_actions=True, action_delay=1)
    env, expected = gym.make(config, seed=2, flat_observation=True), config.replace(flat_observation=True).load(2)
    assert env.unwrapped.config == config.replace(flat_observation=True, as_gymnasium=True)
    assert gymnasium.make(type(env.spec).from_json(env.spec.to_json())).unwrapped.config == env.unwrapped.config
    np.testing.assert_array_equal(env.reset()[0], expected.reset().observation["observations"])
    for last in (False, False, True):
        observation, reward, _, truncated, _ = env.step(action := env.action_space.sample())
        time_step = expected.step(action)
        np.testing.assert_array_equal(observation, time_step.observation["observations"])
        assert (reward, truncated) == (time_step.reward, last)


def test_the_seed_may_be_among_the_tasks_arguments():
    options = {"task_kwargs": {"random": 3}, "flat_observation": True}
    expected = flatten(suite.load("walker", "walk", seed=3).reset().observation)
    np.testing.assert_array_equal(gymnasium.make("mj_control/walker-walk-v0", **options).reset()[0], expected)
    np.testing.assert_array_equal(gym.make_vec("walker-walk", 2, **options).reset()[0][0], expected)
    with pytest.raises(ValueError, match="its config is of cheetah-run"):
        gymnasium.make("mj_control/walker-walk-v0", config=suite.EnvConfig("cheetah-run"))
