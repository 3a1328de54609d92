"""What distractions add to an 84×84 step, against a plain step and against the same work through OpenGL.

The videos are JPEGs of DAVIS's size, 854×480. Also here: the memory for 256 rows, and the refresh of one texture.
"""

import io
import resource
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import timing
from PIL import Image

from mj_control import mujoco, suite
from mj_control.suite import wrappers
from mj_control.suite.wrappers.visual.generated_videos import GeneratedVideo

TASKS = {
    "ball_in_cup-catch": 4,
    "cartpole-swingup": 8,
    "cheetah-run": 4,
    "finger-spin": 2,
    "reacher-easy": 4,
    "walker-walk": 2,
}
VIDEOS, FRAMES, TURNS = 60, 80, 15


def write_videos(folder):
    """A few are made, and the rest are their frames again with another comment, which makes them other videos."""
    jpegs = []
    for frame in (frame for number in range(4) for frame in GeneratedVideo(number).frames(range(FRAMES))):
        grain = np.random.RandomState(len(jpegs)).randint(-8, 9, (480, 854, 1))
        pixels = np.clip(np.asarray(Image.fromarray(frame).resize((854, 480))) + grain, 0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=85, comment=b"video ??")
        jpegs.append(file.getvalue())
    for video in range(VIDEOS):
        (folder / f"{video:02d}").mkdir()
        for frame in range(FRAMES):
            jpeg = jpegs[video % 4 * FRAMES + frame].replace(b"video ??", b"video %02d" % video)
            (folder / f"{video:02d}/{frame:05d}.jpg").write_bytes(jpeg)


def pixels(task, videos=None, repeat=1, rows=None, renderer=None, level="easy"):
    task = task.split("-")
    env = suite.load(*task, seed=0) if rows is None else suite.load_batch(*task, rows, 0)
    env = wrappers.distracting.Wrapper(env, level, dynamic=True, videos=videos) if videos else env
    env = wrappers.from_pixels(env, 84, 84, action_repeat=repeat, renderer=renderer)
    env.reset()
    return env


def step_seconds(env, steps):
    shape = (steps, env.num_envs) if hasattr(env, "num_envs") else (steps,)
    actions = np.random.RandomState(0).uniform(-1, 1, (*shape, *env.action_spec().shape))
    return timing.seconds(timing.play, env, actions) / steps


def in_turns(*contenders):
    """Returns the median seconds for a step of each (environment, steps in a turn)."""
    turns = [[step_seconds(env, steps) for env, steps in contenders] for _ in range(TURNS)]
    return [statistics.median(column) for column in zip(*turns, strict=True)]


def show_every_frame(env, episodes):
    for _ in range(episodes):
        step_seconds(env, 2 * FRAMES)
        env.reset()


def speeds(videos):
    plain, cold = pixels("walker-walk"), pixels("walker-walk", videos)
    ratio = step_seconds(cold, 1000) / step_seconds(plain, 1000)
    print(f"\nA process's first 1,000 steps, which decode a video: {ratio:.2f} times plain ones\n")
    show_every_frame(cold, 12)
    titles = "Plain (µs)", "Distracted (µs)", "Ratio", "With action repeat", "And 64 rows", "OpenGL to ours", "Error"
    timing.print_header("Task", *titles)
    for task, repeat in TASKS.items():
        ours, opengl = pixels(task, videos), pixels(task, videos, renderer="opengl")
        frames = np.array([[env.step(0.3).observation["pixels"] for env in (ours, opengl)] for _ in range(9)], int)
        plain, distracted, through_opengl = in_turns((pixels(task), 60), (ours, 60), (opengl, 2))
        ratios = [distracted / plain] + [
            np.divide(*in_turns((pixels(task, videos, repeat, rows), steps), (pixels(task, None, repeat, rows), steps)))
            for rows, steps in ((None, 40), (64, 2))
        ]
        cells = f"{plain * 1e6:.0f}", f"{distracted * 1e6:.0f}", *(f"{ratio:.2f}" for ratio in ratios)
        error = np.abs(frames[:, 0] - frames[:, 1]).mean()
        timing.print_row(task, *cells, f"{through_opengl / distracted:.0f}", f"{error:.2f}")


def texture_refresh():
    physics = suite.load("walker", "walk").physics
    faces = np.random.RandomState(0).randint(256, size=(2, 3 * 800 * 800), dtype=np.uint8)

    def refresh_and_draw(turn):
        physics.model.tex_data[: faces[0].size] = faces[turn % 2]
        started = time.perf_counter()
        with physics.contexts.gl.make_current() as context:
            context.call(mujoco.mjr_uploadTexture, physics.model.ptr, physics.contexts.mujoco.ptr, 0)
        physics.render(8, 8, 0)
        return time.perf_counter() - started

    for height, what in ((4800, "one of the sky's six faces"), (800, "a sky of one face")):
        physics.model.tex_height[0] = height
        print(f"Refreshing {what}, 800×800: {statistics.median(map(refresh_and_draw, range(60))) * 1e3:.2f} ms")


def memory(videos):
    show_every_frame(pixels("walker-walk", videos, rows=256, level="hard"), 2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"\nPeak memory after 256 rows on {VIDEOS} videos of {FRAMES} frames: {peak / 1e9:.2f} GB")


timing.print_machine()
warnings.filterwarnings("ignore", "OpenGL runs in software")
with tempfile.TemporaryDirectory() as name:
    write_videos(Path(name))
    texture_refresh()
    speeds(name)
    memory(name)
