"""Clones a controller from each renderer's frames, and scores each clone through both renderers.

It needs PyTorch and OpenGL. Given a folder, it keeps frames, weights and returns there, and a rerun resumes from them.
Empty the folder after changing this script or a renderer.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from controllers import Observation, reach, swing_up
from timing import print_header, print_machine, print_row
from torch import nn

from mj_control import suite

Policy = Callable[[Observation], np.ndarray]
Lessons = tuple[torch.Tensor, torch.Tensor]  # frames and the teacher's actions, by episode and step

RENDERERS = ("raycast", "opengl")
SIDE, STACK = 84, 3
SEEDS = (0, 1, 2)
ROWS = 10  # of every batch, and so the number of test episodes
LESSON_SEED, HELD_OUT_SEED, TEST_SEED = 0, 1000, 2000  # row i starts at seed + i, so these share no start
UPDATES, BATCH, LEARNING_RATE = 3000, 32, 2e-3


class Task(NamedTuple):
    name: str
    action_repeat: int
    teacher: Policy
    noise: float  # on the teacher's actions, so that the lessons show how to recover
    lessons: int
    lesson_steps: int  # short, since the rest of an episode only holds still


TASKS = (
    Task("cartpole-swingup", 8, swing_up, noise=0.3, lessons=100, lesson_steps=60),
    Task("reacher-easy", 4, reach, noise=0.5, lessons=1000, lesson_steps=10),
)


def load(task: Task, rows: int, seed: int, renderer: str) -> Any:
    envs = suite.load_batch(*suite.parse_task(task.name), num_envs=rows, seed=seed, num_threads=1)
    return suite.wrappers.from_pixels(
        envs, SIDE, SIDE, action_repeat=task.action_repeat, frame_stack=STACK, pixels_only=False, renderer=renderer
    )


def record(task: Task, renderer: str, lessons: int, seed: int) -> Lessons:
    """Plays the teacher with noise. It never looks at the frames, so each renderer draws the same states."""
    envs, random = load(task, ROWS, seed, renderer), np.random.default_rng(seed)
    frames = np.zeros((lessons, task.lesson_steps, 3, SIDE, SIDE), np.uint8)
    actions = np.zeros((lessons, task.lesson_steps, *envs.action_spec().shape), np.float32)
    for first in range(0, lessons, ROWS):
        rows, time_step = slice(first, first + ROWS), envs.reset()
        for step in range(task.lesson_steps):
            if step:
                time_step = envs.step(random.normal(actions[rows, step - 1], task.noise).clip(-1, 1))
            frames[rows, step] = time_step.observation["pixels"][:, -3:]  # the newest of the stack
            actions[rows, step] = task.teacher(time_step.observation)
    return torch.from_numpy(frames), torch.from_numpy(actions)


def examples(lessons: Lessons, indices: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns stacks and their actions. As in the wrapper, an episode's first frame stands in for earlier ones."""
    frames, actions = lessons
    starts = indices - indices % frames.shape[1]
    recent = torch.maximum(indices[:, None] + torch.arange(1 - STACK, 1), starts[:, None])
    stacks = frames.flatten(0, 1).index_select(0, recent.flatten()).view(len(indices), -1, SIDE, SIDE)
    return stacks, actions.flatten(0, 1)[indices]


class Clone(nn.Module):
    """Three convolutions and two dense layers, from stacked frames to an action."""

    def __init__(self, actuators: int) -> None:
        super().__init__()
        self.register_buffer("mean_stack", torch.zeros(3 * STACK, SIDE, SIDE))
        self.layers = nn.Sequential(
            *(nn.Conv2d(3 * STACK, 32, 4, stride=4), nn.ReLU()),
            *(nn.Conv2d(32, 32, 3, stride=2), nn.ReLU()),
            *(nn.Conv2d(32, 32, 3, stride=2, padding=1), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(32 * 5 * 5, 256), nn.ReLU(), nn.Linear(256, actuators)),
        )

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.layers(pixels.float().sub_(self.mean_stack).div_(32))

    @torch.no_grad()
    def act(self, observation: Observation) -> np.ndarray:
        return self(torch.from_numpy(observation["pixels"])).clamp(-1, 1).numpy()


def train(lessons: Lessons, seed: int) -> dict[str, torch.Tensor]:
    """Returns a clone's weights. The seed alone decides the first weights and the batches."""
    torch.manual_seed(seed)
    frames, actions = lessons
    clone = Clone(actions.shape[-1])
    clone.mean_stack[:] = torch.from_numpy(frames.numpy().mean((0, 1))).repeat(STACK, 1, 1)
    optimizer = torch.optim.AdamW(clone.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, UPDATES, pct_start=0.1)
    for indices in torch.randint(len(actions.flatten(0, 1)), (UPDATES, BATCH)):
        stacks, labels = examples(lessons, indices)
        optimizer.zero_grad()
        nn.functional.smooth_l1_loss(clone(stacks), labels, beta=0.1).backward()
        optimizer.step()
        schedule.step()
    return clone.state_dict()


def play(task: Task, policy: Policy, renderer: str = "raycast") -> torch.Tensor:
    """Returns the return of a whole episode from each of the test starts."""
    envs = load(task, ROWS, TEST_SEED, renderer)
    time_step, returns = envs.reset(), np.zeros(ROWS)
    while not time_step.last().all():
        time_step = envs.step(policy(time_step.observation))
        returns += time_step.reward
    return torch.from_numpy(returns)


def action_error(clone: Clone, lessons: Lessons) -> float:
    """Returns the mean distance from the teacher's actions, which shows differences too small to move a return."""
    stacks, labels = examples(lessons, torch.arange(len(lessons[1].flatten(0, 1))))
    return float(abs(clone.act({"pixels": stacks.numpy()}) - labels.numpy()).mean())


def misled(clone: Clone) -> Policy:
    """Returns the clone with its neighbour's frames, which does well only if a task needs no sight."""
    return lambda observation: np.roll(clone.act(observation), 1, axis=0)


def spread(values: list[float], digits: int = 0) -> str:
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1):.{digits}f}"


def compare(task: Task, folder: Path) -> None:
    def kept(name: str, job: Callable[..., Any], *args: object) -> Any:
        path = folder / f"{task.name} {name}.pt"
        if not path.exists():
            torch.save(job(*args), partial := path.with_suffix(".partial"))
            partial.replace(path)
        return torch.load(path)

    held_out = {
        seen: kept(f"held out {seen}", record, task, seen, task.lessons // 10, HELD_OUT_SEED) for seen in RENDERERS
    }
    assert torch.equal(held_out["raycast"][1], held_out["opengl"][1]), "The renderers were shown different states."
    actuators = held_out["raycast"][1].shape[-1]

    random = np.random.default_rng(TEST_SEED)
    chance = play(task, lambda _: random.uniform(-1, 1, (ROWS, actuators))).mean()
    print(f"{task.name}: teacher {play(task, task.teacher).mean():.0f}, random {chance:.0f}\n")
    titles = [f"{figure} on {seen}" for figure in ("Return", "Action error") for seen in RENDERERS]
    print_header("Trained on", *titles, "Return on another episode's frames")
    for taught in RENDERERS:
        lessons = kept(f"lessons {taught}", record, task, taught, task.lessons, LESSON_SEED)
        clones = {seed: Clone(actuators) for seed in SEEDS}
        for seed, clone in clones.items():
            clone.load_state_dict(kept(f"weights {taught} {seed}", train, lessons, seed))
        returns = [
            [kept(f"returns {taught} {seed} {seen}", play, task, clones[seed].act, seen).mean() for seed in SEEDS]
            for seen in RENDERERS
        ]
        errors = [[action_error(clone, held_out[seen]) for clone in clones.values()] for seen in RENDERERS]
        blind = [play(task, misled(clone)).mean() for clone in clones.values()]
        print_row(taught, *map(spread, returns), *(spread(each, digits=3) for each in errors), spread(blind))
    print()


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    print_machine()
    for task in TASKS:
        compare(task, folder)
    print(f"CPU time: {time.process_time() / 60:.0f} minutes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
