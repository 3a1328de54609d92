"""Makes tasks.md, a picture or an animation of each task, and experts.webp. A test notices a stale page."""

import inspect
import re
from pathlib import Path

import numpy as np
from PIL import Image

from mj_control import evaluation, suite
from mj_control.suite import catalogue

DOCS = Path(__file__).parent
HEIGHT, WIDTH = 150, 200
TASKS = suite.ALL_TASKS + suite.TDMPC2 + suite.URLB
DOMAINS = dict.fromkeys(domain for domain, _ in TASKS)
SECONDS, FRAMES_A_SECOND = 4, 20  # of an animation
GALLERY = [
    ["walker-run", "cheetah-run", "humanoid-walk", "quadruped-run"],
    ["cartpole-swingup", "ball_in_cup-catch", "finger-spin", "fish-swim"],
    ["hopper-stand", "reacher-hard", "pendulum-swingup", "humanoid-run"],
]
EXPERTS_RETURNS = dict(re.findall(r"^\| (\S+) \| (\d+) ±", (DOCS / "experts.md").read_text("utf-8"), re.MULTILINE))

INTRODUCTION = """# Tasks

<!-- Made by make_tasks_page.py. -->

Each step's reward is between 0 and 1, except in lqr. Where a task has a [trained expert](experts.md), the picture
shows it in motion.

`mj-control info TASK` names every number of a task's observations and actions. The domains that begin with
`tdmpc2_` or `urlb_` are the [extra tasks](extras.md).
"""


def page() -> str:
    contents = " · ".join(f"[{domain}](#{domain.lower()})" for domain in DOMAINS)
    return "\n".join([INTRODUCTION, contents, *map(section, DOMAINS)]) + "\n"


def section(domain: str) -> str:
    tasks = {name: catalogue.describe(domain, name) for each, name in TASKS if each == domain}
    meanings = {entry["name"]: entry["description"] for facts in tasks.values() for entry in facts["observations"]}
    lines = [f"\n## {domain}\n", inspect.getdoc(suite.domains(extras=True)[domain]).partition("\n")[0], ""]
    lines += ["| | |", "| --- | --- |"]
    lines += [row(facts, suite.load(domain, name).task) for name, facts in tasks.items()]
    lines += ["", *(f"- `{name}`: {meaning}" for name, meaning in meanings.items())]
    return "\n".join(lines)


def row(facts: dict, task: suite.base.Task) -> str:
    name, steps = facts["task"], facts["episode_steps"]
    timing = f"{f'{steps:,} steps' if steps else 'No time limit; steps'} of {facts['control_timestep']:g} s"
    observations = ", ".join(f"`{entry['name']}` ({len(entry['elements'])})" for entry in facts["observations"])
    low, high = min(a["minimum"] for a in facts["actions"]), max(a["maximum"] for a in facts["actions"])
    actions = f"{len(facts['actions'])}, " + (f"within [{low:g}, {high:g}]" if high < 1e9 else "unbounded")
    terms = [f"`{term}`" for term in facts["reward_terms"]]
    reward = inspect.getdoc(task.get_reward) if "get_reward" in vars(type(task)) else " × ".join(terms)
    lines = [f"**{name}**: {facts['description']}", f"Episode: {timing}", f"Observations: {observations}"]
    lines += [f"Actions: {actions}", f"Reward: {reward}", f"Tags: {', '.join(facts['tags']) or 'none'}"]
    if name in EXPERTS_RETURNS:
        lines.append(f"The expert's return: {EXPERTS_RETURNS[name]}")
    return f"| ![{name}](tasks/{name}.{'webp' if name in EXPERTS_RETURNS else 'jpg'}) | {'<br>'.join(lines)} |"


def frame_of(env: suite.Environment, domain: str) -> np.ndarray:
    frame = env.physics.render(2 * HEIGHT, 2 * WIDTH, 2 if domain.endswith("quadruped") else 0)
    return np.asarray(Image.fromarray(frame).reduce(2))


def animation(task: str) -> np.ndarray:
    env, frames = suite.EnvConfig(task).load(seed=1), []
    policy, time_step = evaluation.make_policy("expert", env), env.reset()
    while len(frames) < SECONDS * FRAMES_A_SECOND:
        if env.episode_steps * env.control_timestep() * FRAMES_A_SECOND >= len(frames):
            frames.append(frame_of(env, suite.parse_task(task)[0]))
        time_step = env.step(policy(time_step))
    return np.array(frames)


def save_animation(frames: np.ndarray, path: Path) -> None:
    first, *others = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=others, duration=1000 // FRAMES_A_SECOND, quality=60)


def save_animations() -> None:
    animations = {task: animation(task) for task in evaluation.EXPERT_TASKS}
    for task, frames in animations.items():
        save_animation(frames, DOCS / f"tasks/{task}.webp")
    save_animation(np.block([[[animations[task]] for task in row] for row in GALLERY]), DOCS / "experts.webp")


def picture(domain: str, name: str) -> np.ndarray:
    env = suite.load(domain, name, seed=1)
    if (domain, name) in suite.ALL_TASKS:
        env.reset()
        for _ in range(2):
            env.step(0)
    else:
        go_to_best_moment(env)
    return frame_of(env, domain)


def go_to_best_moment(env: suite.Environment) -> None:
    """Many extra tasks share a model and a start, so only a pose that earns their reward tells them apart."""
    planner, time_step, moments = evaluation.Planner(env, samples=64), env.reset(), []
    planner.reset(0)
    for step in range(150):
        time_step = env.step(planner(time_step))
        moments.append((time_step.reward, step, env.snapshot()))
    env.restore(max(moments[50:])[2])


if __name__ == "__main__":
    (DOCS / "tasks.md").write_text(page(), encoding="utf-8")
    (DOCS / "tasks").mkdir(exist_ok=True)
    save_animations()
    for domain, name in TASKS:
        if f"{domain}-{name}" not in evaluation.EXPERT_TASKS:
            Image.fromarray(picture(domain, name)).save(DOCS / f"tasks/{domain}-{name}.jpg", quality=90)
