"""The two benchmarks of visual generalisation."""

import colorsys
import copy
import pickle

import numpy as np
import pytest
from helpers import FIRST_OF_EACH_DOMAIN, ROOT, assert_batch_follows, assert_row_equals, random_actions, trace
from PIL import Image
from videos import stretched, write_frames

from mj_control import mujoco, suite
from mj_control.rl.snapshot import Snapshot
from mj_control.suite import common, wrappers
from mj_control.suite.wrappers import distracting, generalization
from mj_control.suite.wrappers.visual import colour_tables

# Camera 0's pose and the materials, from the camera and colour wrappers of the package distracting-control 0.1.1rc3
# around dm_control: at seed 3, at steps 0, 20 and 40 of three episodes that are cut after 41 actions of 0.3.
ORIGINAL = np.load(ROOT / "tests/data/distracting_control.npz")

DISTRACT = {
    "dynamic": lambda env, **options: distracting.Wrapper(env, "medium", True, **options),
    "static": lambda env, **options: distracting.Wrapper(env, "hard", **options),
    "color_hard": lambda env, **options: generalization.Wrapper(env, "color_hard", **options),
    "video_hard": lambda env, **options: generalization.Wrapper(env, "video_hard", **options),
}
every_kind = pytest.mark.parametrize("kind", DISTRACT)


def load(seed=0, rows=None, steps=5, task=("walker", "walk"), **options):
    env = suite.load(*task, seed=seed, **options) if rows is None else suite.load_batch(*task, rows, seed, **options)
    env.step_limit = steps
    return env


def filmed(kind, seed=0, rows=None, **options):
    return wrappers.from_pixels(DISTRACT[kind](load(seed, rows, **options)), 24, 24, action_repeat=2, pixels_only=False)


def error(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("case", ORIGINAL)
@pytest.mark.needs("mujoco", "4.2")
def test_poses_and_colours_are_the_originals(case):
    task, level = case.split()
    env = distracting.Wrapper(suite.load(*task.split("-"), seed=3), level, level == "hard", ("camera", "color"), seed=3)
    seen = []
    for _ in range(3):
        env.reset()
        for step in range(41):
            if step % 20 == 0:
                data = env.physics.data
                seen.append(np.concatenate([data.cam_xpos[0], data.cam_xmat[0], env.physics.model.mat_rgba], axis=None))
            env.step(0.3)
    np.testing.assert_allclose(np.array(seen)[:, :12], ORIGINAL[case][:, :12], rtol=0, atol=1e-10)
    np.testing.assert_array_equal(np.array(seen)[:, 12:], ORIGINAL[case][:, 12:])


@pytest.mark.parametrize("dynamic", [True, False])
def test_videos_are_drawn_and_played_to_and_fro(tmp_path, dynamic):
    lengths = 3, 1, 5, 4, 2
    for video, length in enumerate(lengths):
        write_frames(tmp_path / f"clip{video}", [np.full((4, 6, 3), (40 * video, 40 * n, 0)) for n in range(length)])
    env = distracting.Wrapper(load(steps=12, task=("reacher", "easy")), "easy", dynamic, "background", tmp_path, seed=7)
    random = np.random.RandomState(7)
    for _ in range(8):
        env.reset()
        video = random.randint(4)
        frame, direction = random.randint(lengths[video]), 2 * random.randint(2) - 1
        for _ in range(12):
            assert np.median(env.physics.render(16, 16, 0), (0, 1)).tolist() == [40 * video, 40 * frame, 0]
            env.step(0)
            frame += direction * dynamic
            frame, direction = (0, 1) if frame <= 0 else (frame, direction)
            frame, direction = (lengths[video] - 1, -1) if frame >= lengths[video] else (frame, direction)


@pytest.mark.parametrize(
    ("task", "alpha"), [("walker-walk", 1), ("cheetah-run", 1), ("reacher-easy", 0), ("cartpole-swingup", 0.3)]
)
def test_a_frame_is_what_opengl_draws_of_the_originals_edits(gl, tmp_path, task, alpha):
    photo = np.asarray(Image.open(ROOT / "docs/distractions.jpg").resize((854, 480)))
    write_frames(tmp_path / "only", [photo])
    env = distracting.Wrapper(suite.load(*task.split("-"), seed=0), "hard", True, videos=tmp_path)
    env.reset()
    plain = suite.load(*task.split("-"), seed=0)
    plain.reset()
    model, data = plain.physics.model, plain.physics.data
    model.mat_rgba[:, :3], model.mat_rgba[0, 3] = env.physics.model.mat_rgba[:, :3], alpha
    data.cam_xpos[0], data.cam_xmat[0] = env.physics.data.cam_xpos[0], env.physics.data.cam_xmat[0]
    model.tex_height[0], model.tex_data[: 3 * 800 * 800] = 800, stretched(photo, 800, 800).ravel()
    for side in (84, 200):
        expected = plain.physics.render(side, side, 0, renderer="opengl")
        np.testing.assert_array_equal(env.physics.render(side, side, 0, renderer="opengl"), expected)
        assert error(env.physics.render(side, side, 0), expected) < 2
    # Only for smaller frames is the sky kept at a lower resolution.
    np.testing.assert_array_equal(env.physics.render(200, 200, 0), plain.physics.render(200, 200, 0))


@pytest.mark.parametrize("task", FIRST_OF_EACH_DOMAIN, ids="-".join)
def test_every_domain_looks_different_and_plays_the_same(task):
    plain = load(rows=1, task=task)
    actions = random_actions(plain, 8, 1)
    expected, frame = trace(plain, actions), plain.render(32, 32, 0)
    for distract in (DISTRACT["dynamic"], DISTRACT["video_hard"]):
        envs = distract(load(rows=1, task=task))
        np.testing.assert_array_equal(trace(envs, actions), expected)
        assert error(envs.render(32, 32, 0), frame) > 10
        np.testing.assert_array_equal(wrappers.base.unwrapped(envs).render(32, 32, 0), frame)


def test_rays_still_meet_a_floor_that_has_been_made_invisible():
    task = "quadruped", "escape"
    plain, env = load(task=task), distracting.Wrapper(load(task=task), floor_alpha=0)
    actions = random_actions(plain, 8)
    np.testing.assert_array_equal(trace(env, actions), trace(plain, actions))


def test_a_camera_behind_the_body_wanders_across_the_seam_of_its_azimuth():
    env = distracting.Wrapper(load(task=("humanoid", "stand"), steps=150), "hard", True, "camera", seed=4)
    sideways = []
    for _ in range(300):
        first = env.step(0).first()
        sideways.append((env.physics.data.cam_xpos[0] - env.physics.data.subtree_com[1])[1])
        assert first or abs(sideways[-1] - sideways[-2]) < 0.11  # the top speed
    assert min(sideways) < 0 < max(sideways)


@every_kind
@pytest.mark.parametrize("options", [{}, {"visualize_reward": True, "task": ("reacher", "easy")}], ids=str)
def test_rows_are_single_environments(kind, options):
    envs, singles = filmed(kind, 5, 3, **options), [filmed(kind, 5 + row, **options) for row in range(3)]
    assert_batch_follows(envs, singles, 6)
    mask = np.array([False, True, True])
    time_step = envs.reset(mask, seed=[None, 20, None])
    assert_row_equals(time_step, 1, singles[1].reset(seed=20))
    assert_row_equals(time_step, 2, singles[2].reset())
    assert_row_equals(envs.step(0.1, mask=~mask), 0, singles[0].step(0.1))
    assert_batch_follows(envs, singles, 6)


def test_rows_of_a_looped_batch_are_single_environments(registry):
    class Plain(suite.walker.PlanarWalker):
        def get_reward(self, physics):
            return float(physics.time())

    @suite.walker.SUITE.add()
    def plain(random=None, environment_kwargs=None):
        physics = suite.walker.Physics.from_xml_string(*suite.walker.get_model_and_assets())
        return suite.base.make_environment(physics, Plain(1, random), 25, environment_kwargs)

    envs = filmed("dynamic", 1, 2, task=("walker", "plain"))
    assert not envs.vectorized
    assert_batch_follows(envs, [filmed("dynamic", seed, task=("walker", "plain")) for seed in (1, 2)], 6)


@every_kind
def test_snapshots_copies_and_seeded_resets_replay(kind, tmp_path):
    env, envs = filmed(kind, 1), filmed(kind, 9, 2)
    actions = random_actions(env, 9)
    fresh = trace(env, actions[:6], env.reset())
    snapshot, twins = env.snapshot(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    frame = env.physics.render(24, 24, 0)
    snapshot.save(tmp_path / "moment")
    expected = trace(env, actions)
    for twin in twins:
        np.testing.assert_array_equal(trace(twin, actions), expected)
    for each in (env, filmed(kind, 2)):
        each.restore(Snapshot.load(tmp_path / "moment"))
        np.testing.assert_array_equal(each.physics.render(24, 24, 0), frame)
        np.testing.assert_array_equal(trace(each, actions), expected)
    np.testing.assert_array_equal(trace(env, actions[:6], env.reset(seed=1)), fresh)

    envs.restore(snapshot, np.array([False, True]))
    env.restore(envs.snapshot(1))
    for action in actions:
        assert_row_equals(envs.step([action, action]), 1, env.step(action))


def test_a_snapshot_with_other_distractions_is_refused():
    env = DISTRACT["dynamic"](load())
    for other in (load(), DISTRACT["static"](load())):
        other.reset()
        with pytest.raises(ValueError, match="snapshot's distractions are"):
            env.restore(other.snapshot())


def recompiled_walker(**textures):
    """Returns the model that the original compiles, with these attributes of its textures replaced."""
    spec = mujoco.MjSpec.from_string(common.read_model("walker.xml").decode(), common.ASSETS, common.ASSETS)
    for name, attributes in textures.items():
        for attribute, value in attributes.items():
            setattr(spec.texture(name), attribute, value)
    return mujoco.Physics.from_model(spec.compile())


def posed_like(physics, env):
    physics.set_state(env.physics.get_state())
    physics.forward()
    return physics


def test_colours_are_those_of_a_recompiled_model(gl):
    env, random = generalization.Wrapper(load(), "color_hard", seed=42), np.random.RandomState(42)
    for _ in range(2):
        env.reset()
        body, dark, light, sky = colour_tables.generated("color_hard").colours[random.randint(100)]
        physics = posed_like(recompiled_walker(grid={"rgb1": dark, "rgb2": light}, skybox={"rgb1": sky}), env)
        physics.named.model.mat_rgba["self", :3] = body
        ours, expected = (each.render(84, 84, 0, renderer="opengl") for each in (env.physics, physics))
        np.testing.assert_array_equal(ours, expected)
        assert error(env.physics.render(84, 84, 0), expected) < 2
        np.testing.assert_array_equal(env.physics.render(200, 200, 0), physics.render(200, 200, 0))


@pytest.mark.parametrize(("mode", "screens"), [("video_easy", ["skybox"]), ("video_hard", ["skybox", "grid"])])
def test_a_video_replaces_what_is_green_and_moves_on_with_each_action(tmp_path, mode, screens):
    frames = np.random.RandomState(0).randint(256, size=(11, 3, 20, 30, 3), dtype=np.uint8)
    for number, video in enumerate(frames):
        write_frames(tmp_path / mode / f"video{number}", video)
    env = generalization.Wrapper(load(steps=15), mode, tmp_path)
    env = wrappers.from_pixels(env, 40, 48, action_repeat=4, frame_stack=1, channels_first=False)
    green = dict.fromkeys(("rgb1", "rgb2", "markrgb"), (0.2, 0.8, 0.2))
    physics = recompiled_walker(**dict.fromkeys(screens, green))
    for episode in (1, 2):
        for step in range(5):
            seen, expected = env.step(0).observation["pixels"], posed_like(physics, env).render(40, 48, 0)
            hue, saturation, value = np.vectorize(colorsys.rgb_to_hsv)(*expected.T / 255)
            key = ((hue >= 100 / 360) & (hue <= 185 / 360) & (saturation >= 80 / 255) & (value >= 70 / 255)).T
            expected[key] = stretched(frames[episode, step % 3], 40, 48)[key]
            assert key.any() and (seen != expected).any(axis=2).sum() <= 2  # those on the key's very threshold


def test_rows_and_seeded_episodes_show_every_video_once():
    envs, env = (generalization.Wrapper(each, "video_hard") for each in (load(rows=100), load()))
    envs.reset()
    by_seed = [env.reset(seed=seed) and env.physics.scenery.backdrop.source for seed in range(100)]
    assert len(set(by_seed)) == len({frame[:4].tobytes() for frame in envs.render(32, 32, camera_id=0)}) == 100

    original = generalization.Wrapper(load(), "video_hard", seed=7, videos_by_seed=False)
    assert [original.reset() and original.physics.scenery.backdrop.source for _ in range(100)] == by_seed


def test_the_mode_train_changes_nothing():
    env, plain = (wrappers.from_pixels(each, 24, 24) for each in (generalization.Wrapper(load(), "train"), load()))
    np.testing.assert_array_equal(trace(env, [0] * 3), trace(plain, [0] * 3))


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: distracting.Wrapper(env, "esay"), "Did you mean 'easy'"),
        (lambda env: distracting.Wrapper(env, kinds=["colour"]), "Did you mean 'color'"),
        (lambda env: distracting.Wrapper(env, "easy", "static"), "True or False"),
        (lambda env: distracting.Wrapper(env, camera_id=-1), "free camera"),
        (lambda env: distracting.Wrapper(env, floor_alpha=2), "from 0 to 1"),
        (lambda env: distracting.Wrapper(env, seed=-1), "seed of the distractions"),
        (lambda env: distracting.Wrapper(wrappers.from_pixels(env)), "Wrap the task first"),
        (lambda env: generalization.Wrapper(distracting.Wrapper(env), "color_easy"), "distractions already"),
        (lambda env: generalization.Wrapper(env, "video"), "Unknown mode"),
    ],
)
def test_mistakes_are_named(wrap, message):
    with pytest.raises(ValueError, match=message):
        wrap(load(rows=1))


def test_looking_through_a_camera_that_stays_still_has_to_be_meant():
    with pytest.raises(ValueError, match=r"move camera 0.*through camera -1"):
        wrappers.pixels.Wrapper(distracting.Wrapper(load()))
    with pytest.warns(UserWarning, match="move camera 0.*through camera 'back'"):
        wrappers.from_pixels(distracting.Wrapper(load(rows=1), camera_id=0), camera_id="back")
