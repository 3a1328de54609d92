"""`gym.make_vec(engine=...)`, against the threaded batch."""

import functools
import json
import pickle
import shutil

import numpy as np
import pucks
import pytest
import torch
import tree
from helpers import ROOT, cli

import mj_control.jax
from mj_control import evaluation, gym
from mj_control.batch import DivergenceError
from mj_control.evaluation.runs import run_folder

ROWS = 3
FRAMES = {"pixels": True, "height": 8, "width": 8, "frame_stack": 2}
CASES = [
    ("cpu", "walker-walk", {"autoreset_mode": "SameStep", "action_repeat": 2, "scale_actions": True}),
    ("cpu", "lqr-lqr_2_1", {"autoreset_mode": "Disabled", "flat_observation": True, "tensors": "numpy"}),
    ("cpu", "reacher-easy", {"random_physics": {"damping": {"*": (0.01, 0.1)}}, **FRAMES}),
    ("cpu", "puck-smooth", {"flat_observation": True}),
    ("mjx", "pendulum-swingup", {"autoreset_mode": "SameStep"}),
    pytest.param("warp", "pendulum-swingup", {"max_contacts": 4}, marks=pytest.mark.thorough),
]


@pytest.fixture(autouse=True)
def _with_pucks(registry):
    pucks.register()


def same(ours, expected):
    if isinstance(expected, np.ndarray) and expected.dtype == object:
        return tree.map_structure(same, list(ours), list(expected))
    assert type(ours) is type(expected)
    if expected is not None:
        assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(np.asarray(ours, float), np.asarray(expected, float), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("engine", "task", "options"), CASES)
def test_seeds_endings_and_the_log_are_the_threaded_batchs(engine, task, options, tmp_path, monkeypatch):
    monkeypatch.setattr(mj_control.jax, "load", functools.partial(mj_control.jax.load, pool_size=64))  # for speed
    options = {"seed": 5, "max_episode_steps": 3, "tensors": "torch", "float32": True, **options}
    on_device = gym.make_vec(task, ROWS, engine=engine, **options)
    options.pop("max_contacts", None)
    both = [on_device, gym.make_vec(task, ROWS, **options)]
    both = [evaluation.Monitor(envs, tmp_path / str(number)) for number, envs in enumerate(both)]

    def compare(call):
        ours, expected = map(call, both)
        tree.map_structure(same, ours, expected)
        for entry in tree.flatten(ours[0]):
            entry[:] = 0  # they are the caller's to change
        return ours

    compare(lambda envs: envs.reset())
    generator = torch.Generator().manual_seed(0)
    for step, actions in enumerate(torch.rand(12, *on_device.action_space.shape, generator=generator)):
        *_, terminated, truncated, _ = compare(lambda envs, actions=actions: envs.step(actions))
        if options.get("autoreset_mode") == "Disabled":
            compare(lambda envs, ended=terminated | truncated: envs.reset(options={"reset_mask": ended}))
        if step == 0:  # so that the rows end at different times
            compare(lambda envs: envs.reset(seed=[None, 9, None], options={"reset_mask": np.arange(ROWS) == 1}))
    assert both[0].env_steps == both[1].env_steps > 0
    for envs in both:
        envs.close()
    ours, expected = (list(run_folder.read_episodes(tmp_path / name)) for name in "01")
    assert len(ours) >= 8
    for line, true in zip(ours, expected, strict=True):
        assert line == true | {"return": pytest.approx(true["return"], abs=1e-4), "time": line["time"]}


def test_a_tensor_is_jaxs_buffer(monkeypatch):
    envs = gym.make_vec("cartpole-balance", 2, engine="cpu", tensors="torch", flat_observation=True).unwrapped
    envs.reset()
    time_step = envs.presented.step(np.zeros((2, 1)))
    monkeypatch.setattr(envs, "_advance", lambda actions: time_step)
    assert envs.step(torch.zeros(2, 1))[0].data_ptr() == time_step.observation.unsafe_buffer_pointer()


def test_a_failed_row_raises_or_ends_as_on_the_threaded_batch():
    actions = np.array([[0], [np.nan]])
    envs = gym.make_vec("cartpole-balance", 2, engine="cpu")
    envs.reset()
    with pytest.raises(DivergenceError, match="row 1"):
        envs.step(actions)
    envs = gym.make_vec("cartpole-balance", 2, engine="cpu", environment_kwargs={"on_divergence": "end"})
    envs.reset()
    *_, terminated, _, info = envs.step(actions)
    assert terminated.tolist() == info["diverged"].tolist() == [False, True]


def test_what_only_the_host_has_is_refused_and_frames_show_the_device():
    options = {"seed": 0, "render_mode": "rgb_array", "render_height": 30, "render_width": 40}
    envs, plain = (gym.make_vec("cartpole-swingup", 2, engine=engine, **options) for engine in ("cpu", None))
    for each in (envs, plain):
        each.reset()
        for _ in range(40):
            each.step(np.ones((2, 1)))
    np.testing.assert_array_equal(envs.render(), plain.render())
    inner = envs.unwrapped.dm_env
    for use in (lambda: inner.physics, lambda: inner.change_physics, inner.snapshot, lambda: pickle.dumps(envs)):
        with pytest.raises((AttributeError, TypeError), match="on the engine cpu"):
            use()
    with pytest.raises(ValueError, match=r"shape \(3, 1\)"):
        envs.step(np.ones((3, 1)))


@pytest.mark.thorough
def test_the_experts_trainer_learns_on_mjx(tmp_path):
    shutil.copy(ROOT / "examples/train_expert.py", tmp_path)
    sweep = json.loads((ROOT / "examples/Experiments/experts.json").read_text(encoding="utf-8"))
    sweep |= {"tasks": ["cartpole-balance"], "number_of_steps": 160_000}
    sweep["meta_parameters"]["engine"] = "mjx"
    (tmp_path / "short.json").write_text(json.dumps(sweep))
    swept = cli("sweep", "short.json", "--out", "out", cwd=tmp_path, timeout=900)
    assert swept.returncode == 0, swept.stderr
    arguments = {"weights": str(max((tmp_path / "out").glob("**/actor-*.npz")))}
    assert (
        evaluation.evaluate("expert", ["cartpole-balance"], policy_args=arguments).returns["cartpole-balance"].mean()
        > 900
    )
