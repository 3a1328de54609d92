"""`EnvConfig`, against the calls and wrappers that it stands for."""

import dataclasses
import json
import pickle

import numpy as np
import pytest
from helpers import assert_batch_follows, flatten, random_actions, trace

from mj_control import suite
from mj_control.suite import EnvConfig, wrappers

PUSHES = {"body": "torso", "rate": 10, "force": 80}
SMALL = {"pixels": True, "height": 8, "width": 12}
CONFIGS = {
    "plain": EnvConfig("walker-walk"),
    "arguments": EnvConfig("walker-walk", {"time_limit": 0.1}, {"on_divergence": "end"}, True),
    "form": EnvConfig("quadruped-walk", scale_actions=True, flat_observation=True, float32=True, step_limit=5),
    "pixels": EnvConfig("walker-walk", **SMALL, frame_stack=2, channels_first=False, camera_id="back", action_repeat=2),
    "distracted": EnvConfig("walker-walk", **SMALL, pixels_only=False, distractions="0.05-dynamic-camera-only"),
    "physics": EnvConfig("walker-walk", physics=[{"mass": {"torso": 12}}, {"gravity": 0.5, "scale": True}]),
    "random": EnvConfig("walker-walk", step_limit=3, random_physics={"mass": {"*": [0.5, 2]}, "scale": True}),
    "perturbed": EnvConfig("walker-walk", step_limit=7, action_delay=2, observation_noise=0.1, pushes=PUSHES),
}
every_config = pytest.mark.parametrize("config", CONFIGS.values(), ids=list(CONFIGS))


@every_config
def test_it_comes_back_from_json_a_pickle_and_its_environments(config):
    assert EnvConfig.from_json(config.to_json()) == pickle.loads(pickle.dumps(config)) == config
    assert config.load(0).config == config.load_batch(2, 0).config == config
    assert len({config, EnvConfig.from_json(config.to_json()), config.replace(action_repeat=7)}) == 2
    assert json.loads(config.to_json())["version"] == 1


@every_config
def test_row_i_is_the_single_environment(config):
    assert_batch_follows(config.load_batch(3, 5), [config.load(5 + row) for row in range(3)], 10)


def test_it_is_frozen():
    physics = {"mass": {"torso": 12}}
    config = EnvConfig("walker-walk", physics=physics)
    physics["mass"]["torso"] = 1
    assert config.physics == {"mass": {"torso": 12}}
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.action_repeat = 2
    with pytest.raises(TypeError):
        config.physics["mass"]["torso"] = 1
    assert json.loads(json.dumps(dataclasses.asdict(config)))["physics"] == {"mass": {"torso": 12}}


def test_it_gives_what_the_calls_give_and_describes_them():
    env = suite.load("walker", "walk", seed=3)
    env.change_physics(mass={"torso": 12})
    env = wrappers.from_pixels(wrappers.distracting.Wrapper(env, "easy", kinds="color"), 8, 12, action_repeat=2)
    fields = {"physics": {"mass": {"torso": 12}}, "distractions": "easy-color-only", "action_repeat": 2}
    config, actions = EnvConfig("walker-walk", **SMALL, **fields), random_actions(env, 4)
    assert env.config == config
    loaded = config.load(3)
    np.testing.assert_array_equal(trace(loaded, actions, loaded.reset()), trace(env, actions, env.reset()))


@pytest.mark.parametrize("rows", [None, 2])
@pytest.mark.vectorized
def test_it_follows_later_changes(rows):
    config = CONFIGS["physics"]
    env = config.load(0) if rows is None else config.load_batch(rows, 0)
    env.change_physics(mass={"torso": 2}, scale=True)
    env.randomize_physics(friction={"floor": (0.5, 1)})
    env.step_limit = None
    again = EnvConfig.from_json(env.config.to_json()).load(0)
    assert again.fingerprint() == env.fingerprint() != config.load(0).fingerprint()
    np.testing.assert_array_equal(again.physics.model.body_mass, np.atleast_2d(env.physics.model.body_mass)[0])
    env.close()
    assert env.config == again.config and again.step_limit is None


def test_the_form_of_observations_and_actions():
    env, plain = CONFIGS["form"].load(1), suite.load("quadruped", "walk", seed=1)
    assert (env.action_spec().minimum, env.action_spec().maximum, env.action_spec().dtype) == (-1, 1, np.float32)
    env.reset(), plain.reset()
    observed = env.step(np.ones(12, np.float32)).observation["observations"]
    expected = flatten(plain.step(plain.action_spec().maximum).observation)
    np.testing.assert_allclose(observed, expected, rtol=1e-6, atol=1e-6)
    env.observation_spec()["observations"].validate(observed)


@pytest.mark.parametrize(("strength", "name"), [(0.1, "easy"), (0.2, "medium"), (0.3, "hard")])
def test_the_named_difficulties_are_strengths(strength, name):
    assert EnvConfig(distractions=strength) == EnvConfig(distractions=name)


def test_a_strength_bounds_the_change_of_colours():
    env = suite.load("walker", "walk", seed=0)
    plain = env.physics.model.mat_rgba.copy()
    wrappers.distracting.Wrapper(env, 0.05, kinds="color").reset()
    env.physics.render(8, 8, 0)
    assert 0.025 < np.abs(env.physics.model.mat_rgba - plain).max() <= 0.05 + 1e-6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"task": "walker-wlak"}', "walker-walk"),
        ('{"action_dleay": 1}', "action_delay"),
        ('{"action_delay": 1.5}', "action_delay"),
        ('{"action_delay": 1, "Action_delay": 2}', "twice"),
        ('{"observation_noise": -1}', "observation_noise"),
        ('{"observation_noise": NaN}', "observation_noise"),
        ('{"observation_noise": 0.1, "pixels": true}', "only pixels"),
        ('{"pixels": "yes"}', "True or False"),
        ('{"physics": {"mas": {"torso": 1}}}', "mass"),
        ('{"physics": {"mass": {"torso": "heavy"}}}', "physics.mass.torso"),
        ('{"pushes": {"body": "torso", "rate": 1}}', "lacks force"),
        ('{"task_kwargs": {"random": 1}}', "no seed"),
        ('{"version": 2}', "upgrade"),
        ('{"pixels": true,}', "line 1, column 1[67]"),
        ("[]", "mapping"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        EnvConfig.from_json(text)
