"""Users' tasks, put together from the kinds of thing that people store, do in hooks, and write into models."""

import collections
import dataclasses
import enum
import fractions
import functools
import itertools
import random
import sys
import types
from typing import NamedTuple

import numpy as np

from mj_control import mujoco
from mj_control.rl import control
from mj_control.suite import base
from mj_control.utils import vectors
from mj_control.utils.batching import batched

MJCF = """
<mujoco model="skater">
  <option timestep="0.01"/>
  <worldbody>
    <geom name="floor" type="plane" size="5 5 0.1"/>
    <body name="marker" mocap="true" pos="0 0 1"><site name="marker"/></body>
    <body name="skate" pos="0 0 0.09">
      <joint name="x" type="slide" axis="1 0 0" damping="0.5"/>
      <joint name="z" type="slide" axis="0 0 1"/>
      <geom name="skate" size="0.1"/>
      <site name="sole" size="0.11"/>
      <body name="arm" pos="0 0 0.1">
        <joint name="swing" axis="0 1 0" range="-60 60" stiffness="1"/>
        <geom name="arm" type="capsule" size="0.02" fromto="0 0 0 0 0 0.3"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="x" joint="x" gear="50" ctrlrange="-1 1"/>
    <motor name="swing" joint="swing" ctrlrange="-1 1"/>
  </actuator>
  <sensor><touch name="load" site="sole"/></sensor>
</mujoco>
"""


class Phase(enum.Enum):
    OUT = 1
    BACK = 2


@dataclasses.dataclass
class Curriculum:
    level: float = 0.0
    seen: list = dataclasses.field(default_factory=list)


@dataclasses.dataclass(slots=True)
class Slotted:
    level: float = 0.0


class Goal(NamedTuple):
    x: float
    phase: Phase


class Count:
    """In place of `itertools.count`, which Python cannot copy from 3.14 on."""

    count = -1

    def __next__(self):
        self.count += 1
        return self.count


def counter():
    count = 0

    def advance(by):
        nonlocal count
        count += by
        return count

    return advance


def with_view():
    whole = np.zeros(4)
    return {"whole": whole, "part": whole[1:3]}


def with_default():
    values = []
    return lambda values=values: values


def in_a_circle():
    values = [0.0]
    values.append(values)
    return values


def add(container, key, amount):
    container[key] += amount


class Value(NamedTuple):
    """`update` returns a new value, or None if it has changed the old. `read` sums one up in a number."""

    make: object
    update: object
    read: object


VALUES = {
    "number": Value(float, lambda v, x: v + x, float),
    "text": Value(str, lambda v, x: v + "ab"[x > 0], lambda v: v.count("b")),
    "array": Value(lambda: np.zeros(3), lambda v, x: add(v, 1, x), np.sum),
    "list": Value(list, list.append, sum),
    "nested": Value(lambda: {"a": ([0.0], 1)}, lambda v, x: add(v["a"][0], 0, x), lambda v: v["a"][0][0]),
    "set": Value(set, lambda v, x: v.add(round(x, 2)), lambda v: sum(sorted(v))),
    "deque": Value(lambda: collections.deque(maxlen=3), collections.deque.append, sum),
    "defaultdict": Value(lambda: collections.defaultdict(float), lambda v, x: add(v, x > 0, x), lambda v: v[True]),
    "counter": Value(collections.Counter, lambda v, x: add(v, x > 0, 1), lambda v: v[True]),
    "dataclass": Value(Curriculum, lambda v, x: v.seen.append(x), lambda v: sum(v.seen)),
    "slots": Value(Slotted, lambda v, x: setattr(v, "level", v.level + x), lambda v: v.level),
    "namespace": Value(lambda: types.SimpleNamespace(a=0), lambda v, x: add(vars(v), "a", x), lambda v: v.a),
    "named tuple": Value(
        lambda: Goal(0.0, Phase.OUT), lambda v, x: Goal(v.x + x, Phase(1 + (x > 0))), lambda v: v.x * v.phase.value
    ),
    "fraction": Value(fractions.Fraction, lambda v, x: v + fractions.Fraction(round(9 * x), 7), float),
    "NumPy generator": Value(lambda: np.random.default_rng(3), lambda v, x: None, lambda v: v.random()),
    "Python generator": Value(lambda: random.Random(3), lambda v, x: None, lambda v: v.random()),
    "count": Value(itertools.count if sys.version_info < (3, 14) else Count, lambda v, x: None, next),
    "closure": Value(counter, lambda v, x: v(x) and None, lambda v: v(0)),
    "partial": Value(lambda: functools.partial(add), lambda v, x: functools.partial(add, x), lambda v: sum(v.args)),
    "view": Value(with_view, lambda v, x: add(v["part"], 0, x), lambda v: v["whole"].sum()),
    "large": Value(
        lambda: Curriculum(np.zeros((32, 32))), lambda v, x: add(v.level, (9, 9), x), lambda v: v.level.sum()
    ),
    "spawn": Value(lambda: np.random.default_rng(3), lambda v, x: None, lambda v: v.spawn(1)[0].random()),
    "default": Value(with_default, lambda v, x: v().append(x), lambda v: sum(v())),
    "circle": Value(in_a_circle, lambda v, x: add(v[1], 0, x), lambda v: v[0]),
}


def push(task, physics):
    physics.data.qvel[..., 0] += 0.1


def blow(task, physics):
    physics.data.xfrc_applied[..., 2, 0] = 30 * physics.data.qpos[..., 2]


def brake_by_force(task, physics):
    physics.data.qfrc_applied[..., 0] = -0.1 * physics.data.qfrc_constraint[..., 0]


def follow(task, physics):
    physics.data.mocap_pos[..., 0, 0] = physics.data.xpos[..., 2, 0]


def shake(task, physics):
    physics.data.ctrl[...] += task.random.normal(0, 0.1, 2)


def tilt(task, physics):
    physics.model.opt.gravity[0] += 0.05


def wear(task, physics):
    physics.model.dof_damping = physics.model.dof_damping * 1.01


def hold_back(task, physics):
    physics.data.ctrl[...] /= 1 + np.abs(physics.data.qvel).max()


def push_and_settle(task, physics):
    push(task, physics)
    physics.forward()


HOOKS = [push, blow, brake_by_force, follow, shake, tilt, wear, hold_back, push_and_settle]


def draw_size(task, physics):
    physics.named.model.geom_size["skate", 0] = task.random.uniform(0.09, 0.11)


def grow_heavier(task, physics):
    physics.named.model.body_mass["arm"] *= task.random.uniform(1, 1.1)


def draw_wind(task, physics):
    physics.model.opt.density, physics.model.opt.wind[0] = 1.2, task.random.normal(0, 5)


def keep_a_view(task, physics):
    task.position = physics.named.data.xpos["arm"]


def store_on_physics(task, physics):
    physics.offset = getattr(physics, "offset", 0) + task.random.rand()


STARTS = [draw_size, grow_heavier, draw_wind, keep_a_view, store_on_physics]


class Recipe(NamedTuple):
    at_start: tuple  # names of VALUES that each start updates, and whose sum is then the goal
    at_step: tuple  # those that each step does
    starts: tuple
    before: tuple
    after: tuple
    declared: bool
    legacy_step: bool

    def writes_the_model_in_steps(self):
        return bool({tilt, wear} & {*self.before, *self.after})

    @classmethod
    def draw(cls, seed):
        generator = random.Random(seed)

        def some(options, chance):
            return (
                tuple(generator.sample(list(options), generator.randint(1, 3))) if generator.random() < chance else ()
            )

        parts = some(VALUES, 0.8), some(VALUES, 0.4), some(STARTS, 0.6), some(HOOKS, 0.4), some(HOOKS, 0.3)
        return cls(*parts, declared=generator.random() < 0.8, legacy_step=generator.random() < 0.8)


class Composed(base.Task):
    not_saved = ("recipe",)

    def __init__(self, recipe, random):
        super().__init__(random)
        self.recipe = recipe
        for label in (*(f"start {name}" for name in recipe.at_start), *(f"step {name}" for name in recipe.at_step)):
            setattr(self, label, VALUES[label.partition(" ")[2]].make())

    def initialize_episode(self, physics):
        physics.data.qpos[2] = self.random.uniform(-1, 1)
        self.goal = self.advance("start", self.recipe.at_start, self.random.uniform(-1, 1))
        if self.recipe.writes_the_model_in_steps():  # which a seeded reset leaves
            physics.model.opt.gravity[0], physics.model.dof_damping[:] = 0, (0.5, 0, 0)
        for start in self.recipe.starts:
            start(self, physics)

    def before_step(self, action, physics):
        super().before_step(action, physics)
        for hook in self.recipe.before:
            hook(self, physics)

    def after_step(self, physics):
        for hook in self.recipe.after:
            hook(self, physics)

    def get_observation(self, physics):
        seen = vectors.join(physics.position(), physics.velocity(), physics.data.sensordata)
        return collections.OrderedDict(seen=seen, arm=getattr(self, "position", physics.data.xpos[..., 3, :]).copy())

    def get_reward(self, physics):
        x = vectors.component(physics.data.qpos, 0)
        stepped = self.advance("step", self.recipe.at_step, float(x)) if self.recipe.at_step else 0
        return x - self.goal + stepped + getattr(physics, "offset", 0)

    def advance(self, when, names, amount):
        total = 0.0
        for name in names:
            label, kind = f"{when} {name}", VALUES[name]
            if (updated := kind.update(getattr(self, label), amount)) not in (None, 0):
                setattr(self, label, updated)
            total += float(kind.read(getattr(self, label)))
        return total


@batched
class DeclaredComposed(Composed):
    pass


def make(recipe, seed):
    task = (DeclaredComposed if recipe.declared else Composed)(recipe, seed)
    options = {"step_limit": 7, "n_sub_steps": 2, "legacy_step": recipe.legacy_step}
    return control.Environment(mujoco.Physics.from_xml_string(MJCF), task, **options)
