"""TD-MPC2's reachers, with three or four links."""

from lxml import etree

from mj_control.rl.control import Environment
from mj_control.suite import base, common, reacher
from mj_control.suite.base import Kwargs, Seed
from mj_control.utils import containers, xml_tools

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 20  # s
_BIG_TARGET, _SMALL_TARGET = 0.05, 0.015  # m
_LINK_LENGTHS = {3: 0.09, 4: 0.06}  # m, by the number of links
_BEND = "-80 80"  # degrees, for every joint but the first


def make_model(links: int) -> bytes:
    """Returns the suite's reacher with its arm cut into pieces. The hand keeps its length, and overhangs the finger."""
    mjcf = etree.fromstring(common.read_model("reacher.xml"))
    mjcf.set("model", f"{links}-link planar reacher")
    arm, hand, finger = (xml_tools.find_element(mjcf, "body", name) for name in ("arm", "hand", "finger"))
    motor, tip = xml_tools.find_element(mjcf, "motor", "shoulder"), xml_tools.numbers(_LINK_LENGTHS[links], 0, 0)
    arm.clear()
    arm.attrib.update({"name": "arm0", "pos": "0 0 0.01", "childclass": "arm"})
    for index in range(links - 1):
        name, joint = f"arm{index}", f"shoulder{index}"
        if index:
            arm = etree.SubElement(arm, "body", name=name, pos=tip)
        etree.SubElement(arm, "joint", {"range": _BEND} if index else {}, name=joint)
        etree.SubElement(arm, "geom", name=name, fromto=f"0 0 0 {tip}")
        motor.addprevious(etree.Element("motor", name=joint, joint=joint))
    xml_tools.remove_elements(mjcf, "motor", "shoulder")
    arm.append(hand)
    hand.find("joint").set("range", _BEND)
    hand.set("pos", tip)
    finger.set("pos", tip)
    return etree.tostring(mjcf)


def _environment(links: int, task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = reacher.Physics.from_xml_string(make_model(links), common.ASSETS)
    return base.make_environment(physics, task, time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def three_easy(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Touch a large target with three links. The nearest targets are out of reach."""
    return _environment(3, reacher.Reacher(_BIG_TARGET, random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def three_hard(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Touch a small target with three links. The nearest targets are out of reach."""
    return _environment(3, reacher.Reacher(_SMALL_TARGET, random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def four_easy(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Touch a large target with four links."""
    return _environment(4, reacher.Reacher(_BIG_TARGET, random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def four_hard(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Touch a small target with four links."""
    return _environment(4, reacher.Reacher(_SMALL_TARGET, random), time_limit, environment_kwargs)
