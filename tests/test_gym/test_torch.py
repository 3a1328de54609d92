"""`tensors="torch"`, against the same vector environment in NumPy."""

import pickle

import gymnasium
import numpy as np
import pytest
import tree
from helpers import run_code

from mj_control import evaluation, gym
from mj_control.evaluation.runs import run_folder

pytestmark = pytest.mark.needs("gymnasium", "1.1")


@pytest.fixture
def torch(sb3):  # which brings it
    import torch

    return torch


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("view", [{}, {"flat_observation": True}, {"pixels": True, "height": 8, "width": 8}], ids=str)
def test_tensors_have_numpys_numbers(torch, mode, view, tmp_path):
    options = {"seed": 3, "max_episode_steps": 3, "autoreset_mode": mode, **view}
    plain = evaluation.Monitor(gym.make_vec("walker-walk", 2, float32=True, **options), tmp_path / "plain")
    envs = evaluation.Monitor(gym.make_vec("walker-walk", 2, tensors="torch", **options), tmp_path / "torch")

    def same(tensor, array):
        if isinstance(array, np.ndarray) and array.dtype == object:
            return tree.map_structure(same, list(tensor), list(array))
        assert isinstance(tensor, torch.Tensor) and tensor.numpy().dtype == array.dtype
        np.testing.assert_array_equal(tensor.numpy(), array)

    tree.map_structure(same, envs.reset(), plain.reset())
    for actions in torch.rand(8, 2, 6, requires_grad=True):
        result, expected = envs.step(actions), plain.step(actions.detach().numpy())
        tree.map_structure(same, result, expected)
        if mode == "Disabled":
            resets = (each.reset(options={"reset_mask": r[3]}) for each, r in ((envs, result), (plain, expected)))
            tree.map_structure(same, *resets)
    envs.close(), plain.close()
    ours, theirs = (
        [line["return"] for line in run_folder.read_episodes(tmp_path / name)] for name in ("torch", "plain")
    )
    assert ours == theirs and len(ours) == 4


def test_specs_pickles_and_mixed_batches_keep_their_tensors(torch):
    envs = gym.make_vec("cartpole-balance", 2, tensors="torch", flat_observation=True)
    mixed = gym.make_mixed(["cartpole-balance", "pendulum-swingup"], tensors="torch", flat_observation=True)
    for each in (gymnasium.make_vec(envs.spec), pickle.loads(pickle.dumps(envs)), mixed):
        each.reset()
        assert each.step(each.action_space.sample())[0].dtype == torch.float32


def test_pytorch_is_imported_only_on_request():
    run_code("""
        import sys
        from mj_control import gym
        gym.make_vec("cartpole-balance", 2).reset()
        assert "torch" not in sys.modules
    """)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="torch"):
        gym.make_vec("cartpole-balance", 2, tensors="pytorch")
    with pytest.raises(ValueError, match="An engine runs one task"):
        gym.make_mixed(["cartpole-balance"], engine="warp")
