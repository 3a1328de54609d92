"""A human figure with the 56 joints of the CMU motion capture skeleton. Its tasks are the humanoid's."""

from mj_control.rl.control import Environment
from mj_control.suite import base, common, humanoid
from mj_control.suite.base import Kwargs, Seed
from mj_control.utils import containers
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 20  # s
_CONTROL_TIMESTEP = 0.02  # s
_WALK_SPEED, _RUN_SPEED = 1, 10  # m/s
_STAND_HEIGHT = 1.4  # m, of the head


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("humanoid_CMU.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add()
def stand(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Get up and stand still."""
    return _environment(HumanoidCMU(0, random), time_limit, environment_kwargs)


@SUITE.add()
def walk(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Walk at 1 m/s, in any direction."""
    return _environment(HumanoidCMU(_WALK_SPEED, random), time_limit, environment_kwargs)


@SUITE.add()
def run(time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None) -> Environment:
    """Run at 10 m/s, in any direction."""
    return _environment(HumanoidCMU(_RUN_SPEED, random), time_limit, environment_kwargs)


@batched
class Physics(humanoid.FigurePhysics):
    _TORSO = "thorax"
    _EXTREMITIES = ("lhand", "lfoot", "rhand", "rfoot")

    def thorax_upright(self) -> Scalar:
        """From 1 when upright to -1 when upside down. In this skeleton, a body's y axis is its up."""
        return self.named.data.xmat["thorax", "zy"]

    def torso_upright(self) -> Scalar:
        return self.thorax_upright()


@batched
class HumanoidCMU(humanoid.FigureTask):
    def __init__(self, move_speed: float, random: Seed = None) -> None:
        super().__init__(move_speed, pure_state=False, random=random)

    def _standing_height(self) -> float:
        return _STAND_HEIGHT
