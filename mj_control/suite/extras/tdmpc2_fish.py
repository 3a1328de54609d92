"""TD-MPC2's task for the fish."""

import numpy as np
from lxml import etree

from mj_control.rl.control import Environment
from mj_control.suite import base, common, fish
from mj_control.suite.base import Kwargs, Seed, Terms
from mj_control.suite.extras import parts
from mj_control.suite.utils import randomizers
from mj_control.utils import containers, rewards, vectors, xml_tools
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 40  # s
_CONTROL_TIMESTEP = 0.04  # s
_WALLS = {"wall0": (-0.15, -0.15), "wall1": (0.15, -0.15), "wall2": (0.15, 0.15), "wall3": (-0.15, 0.15)}  # x, y in m
_FISH_GAP, _TARGET_GAP = 0.06, 0.08  # m, the least that `_gap` may be


def make_model() -> bytes:
    mjcf = etree.fromstring(common.read_model("fish.xml"))
    target = xml_tools.find_element(mjcf, "geom", "target")
    for name, place in _WALLS.items():
        position = xml_tools.numbers(*place, 0.1)
        target.addprevious(
            etree.Element("geom", name=name, type="box", size="0.05 0.05 0.1", pos=position, material="self")
        )
    return etree.tostring(mjcf)


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = fish.Physics.from_xml_string(make_model(), common.ASSETS)
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("tdmpc2")
def obstacles(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swim to the target, keeping out of line with four boxes, which do not block the way."""
    return _environment(Obstacles(random), time_limit, environment_kwargs)


@batched
class Obstacles(fish.Swim):
    def initialize_episode(self, physics: fish.Physics) -> None:
        for _ in randomizers.attempts("a target clear of the boxes"):
            super().initialize_episode(physics)
            physics.after_reset()
            if _gap(physics, "target") >= _TARGET_GAP:
                break
        self.after_step(physics)  # the colours, now that the poses are current

    def get_reward_terms(self, physics: fish.Physics) -> Terms:
        clear = rewards.tolerance(_gap(physics, "torso"), (_FISH_GAP, np.inf))
        return {"clear": clear, **super().get_reward_terms(physics)}

    def get_reward(self, physics: fish.Physics) -> Scalar:
        """`clear` × (7 × `in_target` + `upright`) / 8"""
        terms = self.get_reward_terms(physics)
        return terms["clear"] * parts.weighted_mean(terms, in_target=7, upright=1)


def _gap(physics: fish.Physics, geom: str) -> Scalar:
    """The least difference in x or in y from the centre of any box. It is no distance: a box's bands have no end."""
    positions = physics.named.data.geom_xpos
    offsets = positions[list(_WALLS)][..., :2] - positions[geom][..., None, :2]
    return vectors.smallest(abs(vectors.merge_last_axes(offsets)))
