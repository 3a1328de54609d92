"""Data sets are whole, the same however they were collected, and replay exactly."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import cli, episodes_in, flatten, run_code, wait_until

from mj_control import evaluation, suite

KEYS = ["observation", "action", "reward", "discount", "physics"]
SMALL_PIXELS = {"pixels": True, "height": 16, "width": 16, "frame_stack": 2}


def stored_in(folder):
    return [dict(np.load(path)) for path in sorted(folder.glob("*.npz"))]


def assert_same(ours, theirs):
    assert len(ours) == len(theirs)
    for episode, other in zip(ours, theirs, strict=True):
        for key in KEYS:
            np.testing.assert_array_equal(episode[key], other[key], strict=True)


def assert_replays(env, episode):
    time_step = env.reset()
    for step, action in enumerate(episode["action"]):
        time_step = env.step(action) if step else time_step
        np.testing.assert_array_equal(env.physics.get_state(), episode["physics"][step])
        np.testing.assert_allclose(flatten(time_step.observation), episode["observation"][step].ravel(), 1e-6, 1e-9)
        assert episode["reward"][step] == pytest.approx(time_step.reward or 0, rel=1e-6, abs=1e-30)


@pytest.fixture
def minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    return pytest.importorskip("minari")


def test_exorl_files_have_a_first_row_and_feed_relabel(tmp_path):
    found = evaluation.collect("expert", "walker-stand", tmp_path, 11, seed=40, step_limit=30, noise=0.2)
    assert sorted(path.name for path in tmp_path.glob("*.npz")) == [f"episode_{k:06}_30.npz" for k in range(11)]
    for number, episode in enumerate(stored_in(tmp_path)):
        shapes = [(key, value.shape, value.dtype.name) for key, value in episode.items()]
        assert shapes == list(
            zip(KEYS, [(31, 24), (31, 6), (31, 1), (31, 1), (31, 18)], ["float32"] * 4 + ["float64"], strict=True)
        )
        assert not episode["action"][0].any() and episode["reward"][0] == 0 and (episode["discount"] == 1).all()
        assert episode["reward"].sum() == pytest.approx(found.returns[number], rel=1e-5)
        assert_replays(suite.load("walker", "stand", seed=40 + number), episode)
    rewards = suite.relabel("walker", "stand", episode["physics"][1:], episode["action"][1:]).rewards
    np.testing.assert_allclose(rewards, episode["reward"][1:, 0], rtol=1e-6)


@pytest.mark.parametrize(("task", "policy"), [("reacher-hard", "expert"), ("quadruped-walk", "random")])
def test_whole_episodes_replay_on_dm_control(reference, task, policy, tmp_path):
    evaluation.collect(policy, task, tmp_path, 2, seed=7, noise=0.3)
    env = reference.load(*suite.parse_task(task), {"random": 8})
    assert_replays(env, episode := stored_in(tmp_path)[1])
    spec = env.action_spec()
    assert (
        len(episode["action"]) == 1001
        and (np.clip(episode["action"], spec.minimum, spec.maximum) == episode["action"]).all()
    )


def test_workers_and_batches_change_nothing_and_the_noise_has_its_size(tmp_path):
    def one_at_a_time(env):
        return lambda time_step: 0

    ways = {"a": ("zero", 1, 3), "b": ("zero", 2, 32), "c": (one_at_a_time, 2, 2)}
    for name, (policy, workers, size) in ways.items():
        options = {"workers": workers, "batch_size": size, "step_limit": 150, "noise": 0.1}
        evaluation.collect(policy, "cheetah-run", tmp_path / name, 7, **options)
        assert_same(stored_in(tmp_path / name), stored_in(tmp_path / "a"))
    actions = np.array([episode["action"][1:] for episode in stored_in(tmp_path / "a")])
    assert (
        actions.std() == pytest.approx(0.1, rel=0.05)
        and abs(np.corrcoef(actions[0].ravel(), actions[1].ravel())[0, 1]) < 0.15
    )


def test_pixels_with_distractions_and_changed_physics(tmp_path):
    changes = {"distractions": "easy-dynamic", "action_repeat": 2, "physics": {"gravity": -5}, "step_limit": 12}
    config = suite.EnvConfig("cartpole-swingup", **SMALL_PIXELS, **changes)
    evaluation.collect("expert", config, tmp_path, 3)
    episode = stored_in(tmp_path)[2]
    assert (episode["observation"].shape, episode["observation"].dtype) == ((7, 6, 16, 16), np.uint8)
    assert_replays(config.load(seed=2), episode)


def test_episodes_that_end_at_different_steps(tmp_path):
    def wild(envs):
        return lambda time_step: envs.read_row(1, "qvel").fill(1e30) or np.zeros((3, 1))

    wild.batched = True
    config = suite.EnvConfig("lqr-lqr_2_1", environment_kwargs={"on_divergence": "end"}, step_limit=50)
    evaluation.collect(wild, config, tmp_path, 3)
    episodes = stored_in(tmp_path)
    assert [len(each["action"]) == 51 for each in episodes] == [True, False, True]
    assert [each["discount"][-1, 0] for each in episodes] == [1, 0, 1]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"flat_observation": True, "float32": True, "action_repeat": 2, "action_delay": 1},
        {**SMALL_PIXELS, "distractions": "video_easy"},
        {
            "pixels": True,
            "height": 40,
            "width": 40,
            "frame_stack": 1,
            "channels_first": False,
            "flat_observation": True,
        },
        {**SMALL_PIXELS, "pixels_only": False, "random_physics": {"mass": {"torso": [5, 15]}}},
    ],
    ids=str,
)
def test_minari_opens_it_and_its_environment_replays_it(fields, minari, tmp_path):
    from gymnasium.utils.env_checker import data_equivalence

    config = suite.EnvConfig("walker-stand", step_limit=10, **fields)
    found = evaluation.collect("medium", config, tmp_path, 3, seed=5, noise=0.1, format="minari")
    assert found.dataset_id == "walker-stand/medium-v0" and list(minari.list_local_datasets()) == [found.dataset_id]
    data = minari.load_dataset(found.dataset_id)
    env, length = data.recover_environment(), 10 // config.action_repeat
    assert (data.total_episodes, data.total_steps, data.observation_space) == (3, 3 * length, env.observation_space)
    assert not list(found.folder.glob("*.npz"))

    def at(observations, step):
        return (
            {key: value[step] for key, value in observations.items()}
            if isinstance(observations, dict)
            else observations[step]
        )

    for episode, about in zip(data, data.storage.get_episode_metadata(range(3)), strict=True):
        assert about["seed"] == 5 + episode.id
        assert data_equivalence(env.reset(seed=about["seed"])[0], at(episode.observations, 0), exact=True)
        for step, action in enumerate(episode.actions):
            observation, *outcome, _ = env.step(action)
            assert action in env.action_space and data_equivalence(
                observation, at(episode.observations, step + 1), exact=True
            )
            assert outcome == [episode.rewards[step], episode.terminations[step], episode.truncations[step]]
        np.testing.assert_array_equal(env.unwrapped.dm_env.physics.get_state(), episode.infos["physics"][-1])


def test_a_killed_collection_goes_on(tmp_path):
    flags = ["collect", "cartpole-swingup", "--episodes", "60", "--batch-size", "2", "--noise", "0.1", "--steps", "400"]
    with subprocess.Popen([sys.executable, "-m", "mj_control", *flags, "--out", "cut"], cwd=tmp_path) as process:
        wait_until(lambda: len(list(tmp_path.glob("cut/*.npz"))) > 3)
        process.kill()
    assert len(list(tmp_path.glob("cut/*.npz"))) < 60
    done = cli(*flags, "--out", "cut", "--json", cwd=tmp_path)
    assert "episodes are taken from" in done.stderr and json.loads(done.stdout)["episodes"] == 60
    evaluation.collect("expert", "cartpole-swingup", tmp_path / "whole", 60, noise=0.1, step_limit=400)
    assert_same(stored_in(tmp_path / "cut"), stored_in(tmp_path / "whole"))
    assert not list(tmp_path.glob("cut/.mj_control-draft*"))


def test_a_full_disk_loses_no_episode(minari, tmp_path):
    """Each episode's file fits under this limit on a file's size, and the joined one does not."""
    collect = "evaluation.collect('expert', 'walker-stand', '.', 12, format='minari', step_limit=100)"
    code = f"""
        import resource
        from mj_control import evaluation
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
        try:
            {collect}
        except OSError as error:
            print(type(error).__name__, error)
    """
    assert run_code(code, cwd=tmp_path).stdout.startswith("NoRoomError There is no room to write")
    folder = tmp_path / "walker-stand/expert-v0"
    assert len(list(folder.glob("*.npz"))) == 12 and not (folder / "data").exists()
    run_code(f"from mj_control import evaluation; {collect}; {collect}", cwd=tmp_path)
    assert minari.load_dataset("walker-stand/expert-v0").total_steps == 1200 and len(episodes_in(folder)) == 12


def test_episodes_stay_if_what_was_joined_does_not_read_back(minari, tmp_path, monkeypatch):
    import h5py

    write = h5py.Group.create_dataset
    monkeypatch.setattr(
        h5py.Group,
        "create_dataset",
        lambda group, name, data, **options: write(group, name, data=np.zeros_like(data), **options),
    )
    with pytest.raises(OSError, match="no room to write"):
        evaluation.collect("zero", "cheetah-run", tmp_path, 2, format="minari", step_limit=5)
    assert len(list(tmp_path.glob("*/*/*.npz"))) == 2 and not list(tmp_path.glob("*/*/data"))


def test_nothing_is_overwritten_or_mixed(tmp_path):
    ours = {"episodes": 2, "step_limit": 3}
    evaluation.collect("zero", "cheetah-run", tmp_path / "a", **ours)
    for change in ({"noise": 0.1}, {"seed": 1}, {"episodes": 3}):
        with pytest.raises(ValueError, match="other settings"):
            evaluation.collect("zero", "cheetah-run", tmp_path / "a", **ours | change)
    (tmp_path / "theirs").mkdir()
    shutil.move(tmp_path / "a/episode_000001_3.npz", tmp_path / "theirs")
    with pytest.raises(ValueError, match="not collected here"):
        evaluation.collect("zero", "cheetah-run", tmp_path / "theirs", **ours)
    with pytest.raises(FileNotFoundError, match="episode 1 has gone"):
        evaluation.collect("zero", "cheetah-run", tmp_path / "a", **ours)


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("cheetah-run", {"format": "d4rl"}, "Unknown format"),
        ("cheetah-run", {"noise": -1}, "noise"),
        ("cheetah-run", {"name": "mine"}, "Only a Minari"),
        ("cheetah-run", {"distractions": "easy"}, "--pixels"),
        ("cheetah-run", {"config": [{}, {"action_delay": 1}]}, "one config"),
        ("cheetah-run", {"config": {"pixels": True, "pixels_only": False}}, "Give --format minari"),
        ("lqr-lqr_2_1", {}, "step limit"),
        (None, {}, "Name a task"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(task, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        evaluation.collect("zero", task, tmp_path / "out", 1, **options)
    assert not (tmp_path / "out").exists()


def test_a_report_keeps_noisy_episodes_apart(tmp_path):
    for noise in (0, 0.2):
        evaluation.collect("expert", "cartpole-swingup", tmp_path / str(noise), 2, noise=noise, step_limit=5, workers=1)
    agents = evaluation.report(tmp_path).as_json()["agents"]
    assert len(agents) == 2 and sum("action_noise=0.1" in name for name in agents) == 1


def test_what_is_in_the_way_is_named(minari, tmp_path):
    def collect(out, **options):
        return evaluation.collect("zero", "cartpole-swingup", out, 1, step_limit=2, workers=1, **options)

    folder = collect(tmp_path, format="minari").folder
    with pytest.raises(ValueError, match="has the format minari and the noise 0\\."):
        collect(tmp_path, format="minari", noise=0.1)
    with pytest.raises(ValueError, match="a file is in the way"):
        collect(folder / "run.json")
    shutil.rmtree(folder / "data")
    with pytest.raises(FileNotFoundError, match="data has gone"):
        collect(tmp_path, format="minari")
