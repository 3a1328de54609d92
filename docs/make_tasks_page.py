"""Makes tasks.md from the registry, a picture of each task, and gallery.jpg. A test notices a stale page."""

import inspect
from pathlib import Path

import numpy as np
from PIL import Image

from mj_control import evaluation, suite
from mj_control.suite import catalogue

DOCS = Path(__file__).parent
HEIGHT, WIDTH = 150, 200
TASKS = suite.ALL_TASKS + suite.TDMPC2 + suite.URLB
DOMAINS = dict.fromkeys(domain for domain, _ in TASKS)
GALLERY_COLUMNS = 6
GALLERY = [
    "walker-walk",
    "cheetah-run",
    "humanoid-walk",
    "quadruped-fetch",
    "hopper-hop",
    "dog-stand",
    "cartpole-two_poles",
    "ball_in_cup-catch",
    "finger-turn_easy",
    "reacher-easy",
    "manipulator-insert_peg",
    "stacker-stack_4",
    "fish-swim",
    "swimmer-swimmer6",
    "acrobot-swingup",
    "pendulum-swingup",
    "humanoid_CMU-run",
    "quadruped-escape",
]

INTRODUCTION = """# Tasks

<!-- Made by make_tasks_page.py. -->

Rewards are from 0 to 1 a step, except in lqr. `env.reward_terms()` gives the terms that are named here.
`mj-control info TASK` names every number of the observations and actions. The domains that begin with `tdmpc2_` or
`urlb_` are the [extra tasks](extras.md).
"""


def page() -> str:
    contents = " · ".join(f"[{domain}](#{domain.lower()})" for domain in DOMAINS)
    return "\n".join([INTRODUCTION, contents, *map(section, DOMAINS)]) + "\n"


def section(domain: str) -> str:
    tasks = {name: catalogue.describe(domain, name) for each, name in TASKS if each == domain}
    meanings = {entry["name"]: entry["description"] for facts in tasks.values() for entry in facts["observations"]}
    lines = [f"\n## {domain}\n", inspect.getdoc(suite.domains(extras=True)[domain]).partition("\n")[0], ""]
    lines += ["| | Task | Observations | Actions | Reward |", "| --- | --- | --- | --- | --- |"]
    lines += [row(facts, suite.load(domain, name).task) for name, facts in tasks.items()]
    lines += ["", *(f"- `{name}`: {meaning}" for name, meaning in meanings.items())]
    return "\n".join(lines)


def row(facts: dict, task: suite.base.Task) -> str:
    name, steps = facts["task"], facts["episode_steps"]
    timing = f"{f'{steps:,} steps' if steps else 'No time limit; steps'} of {facts['control_timestep']:g} s"
    about = f"**{name}**<br>{facts['description']}<br>{timing}<br>Tags: {', '.join(facts['tags']) or 'none'}"
    observations = ", ".join(f"`{entry['name']}` ({len(entry['elements'])})" for entry in facts["observations"])
    low, high = min(a["minimum"] for a in facts["actions"]), max(a["maximum"] for a in facts["actions"])
    actions = f"{len(facts['actions'])}, " + (f"within [{low:g}, {high:g}]" if high < 1e9 else "unbounded")
    terms = [f"`{term}`" for term in facts["reward_terms"]]
    reward = inspect.getdoc(task.get_reward) if "get_reward" in vars(type(task)) else " × ".join(terms)
    return f"| ![{name}](tasks/{name}.jpg) | {about} | {observations} | {actions} | {reward} |"


def picture(domain: str, name: str) -> np.ndarray:
    env = suite.load(domain, name, seed=1)
    if (domain, name) in suite.ALL_TASKS:
        in_stride = domain in ("walker", "cheetah")
        policy, time_step = evaluation.make_policy("planner" if in_stride else "zero", env, seed=0), env.reset()
        for _ in range(90 if in_stride else 2):
            time_step = env.step(policy(time_step))
    else:
        go_to_best_moment(env)
    frame = env.physics.render(2 * HEIGHT, 2 * WIDTH, 2 if domain.endswith("quadruped") else 0)
    return np.asarray(Image.fromarray(frame).reduce(2))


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
    pictures = {"-".join(task): picture(*task) for task in TASKS}
    for task, frame in pictures.items():
        Image.fromarray(frame).save(DOCS / f"tasks/{task}.jpg", quality=90)
    tiles = [np.pad(pictures[task], ((1, 1), (1, 1), (0, 0)), constant_values=255) for task in GALLERY]
    rows = [np.hstack(tiles[start : start + GALLERY_COLUMNS]) for start in range(0, len(tiles), GALLERY_COLUMNS)]
    Image.fromarray(np.vstack(rows)).save(DOCS / "gallery.jpg", quality=90)
