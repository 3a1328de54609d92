"""The extra tasks' rewards as plain formulas over MuJoCo's own structures, and states at which to try them.

tests/data/tdmpc2_rewards.npz has what another implementation pays at those states: the port of TD-MPC2's cheetah,
hopper and walker in stable-worldmodel 0.1.1. To record it anew, run this file with its `custom_tasks` folder.
"""

import math
import runpy
import sys
from pathlib import Path

import mujoco
import numpy as np

from mj_control import suite

RECORDED = Path(__file__).parent / "data" / "tdmpc2_rewards.npz"
INF = math.inf


def tol(x, low, high, margin=0, shape="gaussian", value=0.1):
    if low <= x <= high:
        return 1.0
    if margin == 0:
        return 0.0
    distance = (low - x if x < low else x - high) / margin
    return value ** (distance**2) if shape == "gaussian" else max(0.0, 1 - distance * (1 - value))


def ramp(x, goal):
    return tol(x, goal, INF, goal, "linear", 0)


def half(x, goal, margin):
    return tol(x, goal, INF, margin, "linear", 0.5)


def planar(model, data):
    """Returns bodies' heights, speed and angular momentum. The last two come from Jacobians, and not from sensors."""
    linear, angular, torso = np.zeros((3, model.nv)), np.zeros((3, model.nv)), model.body("torso").id
    mujoco.mj_jacSubtreeCom(model, data, linear, torso)
    mujoco.mj_angmomMat(model, data, angular, torso)
    return (lambda body: data.body(body).xpos[2]), linear[0] @ data.qvel, angular[1] @ data.qvel


def cheetah(model, data):
    z, s, spin = planar(model, data)
    torso, still = z("torso"), tol(s, -0.5, 0.5, 0.5, "linear", 0)
    pose = {b: (5 * tol((torso + z(b)) / 2, 1.2, INF, 0.6) + still) / 6 for b in ("ffoot", "bfoot")}
    raised = {b: (3 * tol(z(b), 1.2, INF, 0.6) + 2 * tol(torso, 1.2, INF, 0.6)) / 5 for b in ("ffoot", "bfoot")}
    low = [tol(x, -INF, 0.25, 0.25, "linear", 0) for x in (torso, (z("ffoot") + z("bfoot")) / 2)]
    return {
        "tdmpc2 run_backwards": ramp(-s, 8),
        "tdmpc2 stand_front": pose["bfoot"],
        "tdmpc2 stand_back": pose["ffoot"],
        "tdmpc2 jump": (pose["bfoot"] + pose["ffoot"]) / 2,
        "tdmpc2 run_front": raised["bfoot"] * (5 * ramp(s, 6) + 1) / 6,
        "tdmpc2 run_back": raised["ffoot"] * (5 * ramp(s, 6) + 1) / 6,
        "tdmpc2 lie_down": (3 * low[0] + low[1]) / 4,
        "tdmpc2 legs_up": (5 * tol(torso, -INF, 0.25, 0.125) + raised["bfoot"]) / 6,
        "tdmpc2 flip": (2 * ramp(spin, 8) + ramp(s, 10)) / 3,
        "tdmpc2 flip_backwards": (2 * ramp(-spin, 8) + ramp(-s, 8)) / 3,
        "urlb run_backward": ramp(-s, 10),
        "urlb flip": ramp(spin, 5),
        "urlb flip_backward": ramp(-spin, 5),
    }


def hopper(model, data):
    _, s, spin = planar(model, data)
    standing = tol(data.body("torso").xipos[2] - data.body("foot").xipos[2], 0.6, 2)
    return {
        "tdmpc2 hop_backwards": standing * tol(s, -INF, -1, 0.5, "linear", 0.5),
        "tdmpc2 flip": tol(spin, 5, INF, 2.5, "linear", 0),
        "tdmpc2 flip_backwards": tol(-spin, 5, INF, 2.5, "linear", 0),
        "urlb hop_backward": standing * half(-s, 2, 1),
        "urlb flip": standing * ramp(spin, 5),
        "urlb flip_backward": standing * ramp(-spin, 5),
    }


def walker(model, data):
    z, s, spin = planar(model, data)
    torso, cosine = z("torso"), data.body("torso").xmat[8]
    thighs, feet = (z("left_thigh") + z("right_thigh")) / 2, (z("left_foot") + z("right_foot")) / 2
    standing, inverted = (3 * tol(torso, 1.2, INF, 0.6) + (1 + cosine) / 2) / 4, (1 - cosine) / 2
    lifted, lying = tol(feet, 1.1, INF, 0.55), 3 * tol(torso, -INF, 0.08, 0.04) + tol(thighs, -INF, 0.08, 0.04)
    legs = (3 * lifted + 2 * tol(thighs, 1, INF, 0.5)) / 5
    one_foot = tol(z("left_foot"), -INF, 0.08, 0.5) + tol(z("right_foot"), 1, INF, 0.5)
    return {
        "tdmpc2 walk_backwards": standing * (5 * half(-s, 1, 0.5) + 1) / 6,
        "tdmpc2 run_backwards": standing * (5 * half(-s, 8, 4) + 1) / 6,
        "tdmpc2 arabesque": (3 * tol(torso, 1, INF, 0.5) + one_foot + inverted) / 6,
        "tdmpc2 lie_down": (lying + inverted) / 5,
        "tdmpc2 legs_up": (lying + 2 * lifted + inverted) / 7,
        "tdmpc2 headstand": legs,
        "tdmpc2 flip": legs * (5 * half(s, 6, 3) + 1) / 6,
        "tdmpc2 backflip": legs * (5 * half(-s, 6, 3) + 1) / 6,
        "urlb flip": standing * (5 * ramp(spin, 5) + 1) / 6,
    }


def quadruped(model, data):
    up, speed = (1 + data.body("torso").xmat[8]) / 2, np.linalg.norm(data.sensor("velocimeter").data)
    height = np.average(data.xipos[:, 2], weights=model.body_mass)
    return {
        "urlb stand": up,
        "urlb jump": up * half(height, 1, 1),
        "urlb roll": up * half(speed, 0.5, 0.5),
        "urlb roll_fast": up * half(speed, 5, 5),
    }


def pendulum(model, data):
    return {"tdmpc2 spin": half(abs(data.qvel[0]), 9, 4.5)}


def in_cup(data):
    return np.abs(data.site("target").xpos - data.body("ball").xpos).max() < 0.025


def ball_in_cup(model, data):
    distance, speed = math.dist(data.site("target").xpos, data.body("ball").xpos), math.hypot(*data.qvel[2:])
    return {"tdmpc2 spin": (not in_cup(data)) * (half(distance, 0.5, 0.25) + 2 * half(speed, 6, 3)) / 3}


def gap(data, geom):
    return min(abs(abs(coordinate) - 0.15) for coordinate in data.geom(geom).xpos[:2])


def fish(model, data):
    near = tol(math.dist(data.geom("mouth").xpos, data.geom("target").xpos), 0, 0.045, 0.09)
    return {"tdmpc2 obstacles": (gap(data, "torso") >= 0.06) * (7 * near + (data.body("torso").xmat[8] + 1) / 2) / 8}


def reacher(model, data):
    distance = math.dist(data.geom("finger").xpos[:2], data.geom("target").xpos[:2])
    sizes = {"easy": 0.05, "hard": 0.015}
    return {f"tdmpc2 {k}_{name}": tol(distance, 0, sizes[name] + 0.01) for k in ("three", "four") for name in sizes}


def all_rewards(domain, physics):
    """Returns the reward of every extra task that is built on this domain of the suite."""
    by_name = globals()[domain](physics.model.ptr, physics.data.ptr)
    return {(f"{name.split()[0]}_{domain}", name.split()[1]): reward for name, reward in by_name.items()}


def visit_states(domain, physics, count=200):
    """Puts the simulation in states that random actions do not reach: at any angle, aloft, and fast either way."""
    random, data, named = np.random.RandomState(0), physics.data, physics.named
    for index in range(count):
        data.qpos[:] = physics.model.qpos0 + random.uniform(-1, 1, data.qpos.size)
        data.qvel[:] = random.randn(data.qvel.size) * (0.1, 0.5, 2, 8)[index % 4]
        if domain in ("cheetah", "hopper", "walker"):
            named.data.qpos["rooty"] = random.uniform(-np.pi, np.pi) * random.choice([0.1, 1, 1])
            height = random.uniform(0, random.choice([0.4, 2]))
            named.data.qpos["rootz"] = height - named.model.body_pos["torso", "z"]
        elif domain == "quadruped":
            data.qpos[3:7] = random.randn(4)
        elif domain == "ball_in_cup":
            data.qpos[:2] *= 0.1
            data.qpos[2:] = data.qpos[:2] + np.array([0, 0.35]) + data.qpos[2:] * random.choice([0.04, 0.6])
        elif domain == "fish":
            data.qpos[:2] *= 0.3
            data.qpos[3:7] = random.randn(4)
            named.model.geom_pos["target"] = data.qpos[:3] + 0.05 * random.randn(3)
        elif domain == "reacher":
            physics.forward()
            named.model.geom_pos["target"][:2] = named.data.geom_xpos["finger"][:2] + 0.03 * random.randn(2)
        physics.forward()
        yield


def record(folder):
    """The port takes a goal and a speed, where the original has a function for each task."""
    from dm_control import suite as reference

    on_the_spot = dict.fromkeys(["stand_front", "stand_back", "jump"], 0.5)
    speeds = {
        "cheetah": {"run_backwards": 8, "run_front": 6, "run_back": 6, "flip": 10, "flip_backwards": 8, **on_the_spot},
        "walker": {"walk_backwards": 1, "run_backwards": 8, "flip": 6, "backflip": -6},
    }
    walkers_goals = dict.fromkeys(["walk_backwards", "run_backwards"], "walk-backward")
    walkers_goals |= {"headstand": "flip", "backflip": "flip"}
    paid = {}
    for domain in ("cheetah", "hopper", "walker"):
        port, module = runpy.run_path(f"{folder}/{domain}.py"), getattr(reference, domain)
        [task_class] = (value for name, value in port.items() if name.startswith("Custom"))
        physics = port.get("Physics", module.Physics).from_xml_string(*module.get_model_and_assets())
        for name in suite.domains(extras=True)[f"tdmpc2_{domain}"].SUITE:
            goal = walkers_goals.get(name, name) if domain == "walker" else name.replace("_", "-")
            speed = [speeds[domain].get(name, 0)] if domain in speeds else []
            task = task_class(goal.replace("backwards", "backward"), *speed)
            paid[f"tdmpc2_{domain}-{name}"] = [task.get_reward(physics) for _ in visit_states(domain, physics)]
    np.savez_compressed(RECORDED, **paid)


if __name__ == "__main__":
    record(sys.argv[1])
