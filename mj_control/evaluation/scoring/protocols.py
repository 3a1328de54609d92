"""The benchmarks that papers use. `docs/benchmarks.md` gives the source of each."""

from collections.abc import Iterable, Mapping
from typing import Any

from mj_control import suite
from mj_control.evaluation.scoring.benchmarks import HIGHEST_RETURN, register_benchmark
from mj_control.evaluation.scoring.scorers import LastEpisodes

_PLANET_REPEATS = {
    "ball_in_cup-catch": 4,
    "cartpole-swingup": 8,
    "cheetah-run": 4,
    "finger-spin": 2,
    "reacher-easy": 4,
    "walker-walk": 2,
}
_GENERALIZATION_REPEATS = {
    "ball_in_cup-catch": 4,
    "cartpole-swingup": 8,
    "finger-spin": 2,
    "walker-stand": 4,
    "walker-walk": 4,
}
_EASY = (
    "ball_in_cup-catch",
    "cartpole-balance",
    "cartpole-balance_sparse",
    "cartpole-swingup",
    "finger-spin",
    "hopper-stand",
    "pendulum-swingup",
    "walker-stand",
    "walker-walk",
)
_MEDIUM_BUT_QUADRUPED = (
    "acrobot-swingup",
    "cartpole-swingup_sparse",
    "cheetah-run",
    "finger-turn_easy",
    "finger-turn_hard",
    "hopper-hop",
    "reacher-easy",
    "reacher-hard",
    "walker-run",
)
_QUADRUPED = ("quadruped-run", "quadruped-walk")
_HUMANOID = ("humanoid-run", "humanoid-stand", "humanoid-walk")
_DOG = ("dog-run", "dog-stand", "dog-trot", "dog-walk")
_URLB_EXPERTS = {  # the returns by which URLB normalises
    "walker-stand": 984,
    "walker-walk": 971,
    "walker-run": 796,
    "urlb_walker-flip": 799,
    "quadruped-walk": 866,
    "quadruped-run": 888,
    "urlb_quadruped-stand": 920,
    "urlb_quadruped-jump": 888,
}
_MEDIUM = _MEDIUM_BUT_QUADRUPED + _QUADRUPED
_DREAMER = _EASY + _MEDIUM_BUT_QUADRUPED
_TAGGED = ["-".join(pair) for pair in suite.BENCHMARKING if suite.is_built_in(suite.find_factory(*pair))]
_K, _M = 1_000, 1_000_000


def _add(
    id: str, tasks: Iterable[str], observation: str, repeat: int | Mapping[str, int], steps: int, seeds: int, about: str
) -> None:
    groups = {task: [{"seeds": seeds, "timesteps": steps}] for task in sorted(tasks)}
    register_benchmark(id, LastEpisodes(10), groups, about, observation=observation, action_repeat=repeat)


def _add_in_order(id: str, ceilings: Mapping[str, float], repeat: int, steps: int, seeds: int, about: str) -> None:
    """For a paper in which a task's position is its index."""
    groups = {task: [{"seeds": seeds, "timesteps": steps, "reward_ceiling": top}] for task, top in ceilings.items()}
    register_benchmark(id, LastEpisodes(10), groups, about, observation="state", action_repeat=repeat)


def _add_distracted(id: str, repeats: Mapping[str, int], steps: Mapping[str, int], about: str, **shown: Any) -> None:
    groups = {task: [{"seeds": 5, "timesteps": steps[task]}] for task in repeats}
    scorer = LastEpisodes(100)
    register_benchmark(id, scorer, groups, about, observation="pixels", action_repeat=repeats, **shown)


def _add_distracting_control() -> None:
    steps = dict.fromkeys(_PLANET_REPEATS, 500 * _K)
    for name in ("easy-static", "easy-dynamic", "medium-static", "medium-dynamic"):
        about = f"The Distracting Control Suite: trained and tested with {name}"
        _add_distracted(f"distracting-{name}", _PLANET_REPEATS, steps, about, distractions=name)


def _add_generalization() -> None:
    steps = {task: 500 * _K * repeat for task, repeat in _GENERALIZATION_REPEATS.items()}  # DMC-GB counts actions
    for mode in ("color_easy", "color_hard", "video_easy", "video_hard"):
        id, about = f"dmcgb-{mode.replace('_', '-')}", f"DMC-GB: trained without distractions, tested with {mode}"
        _add_distracted(id, _GENERALIZATION_REPEATS, steps, about, distractions=mode, training_distractions="none")


_add("benchmarking", _TAGGED, "state", 1, _M, 5, "The suite's own BENCHMARKING tasks")
_add("dmc-100k", _PLANET_REPEATS, "pixels", _PLANET_REPEATS, 100 * _K, 10, "PlaNet's tasks, as in CURL and DrQ")
_add("dmc-500k", _PLANET_REPEATS, "pixels", _PLANET_REPEATS, 500 * _K, 10, "PlaNet's tasks, as in CURL and DrQ")
_add("dreamer-state", _DREAMER, "state", 2, 500 * _K, 5, "DreamerV3's proprioceptive set")
_add("dreamer-pixels", _DREAMER + _QUADRUPED, "pixels", 2, _M, 10, "DreamerV3's visual set")
_add("dreamer-pixels-5m", _DREAMER + _QUADRUPED, "pixels", 2, 5 * _M, 5, "The visual set at the first Dreamer's budget")
_add("drqv2-easy", _EASY, "pixels", 2, _M, 10, "DrQ-v2's easy tier")
_add(
    "drqv2-medium", _MEDIUM, "pixels", 2, 3 * _M, 10, "DrQ-v2's medium tier; reach_duplo, not in the suite, is missing"
)
_add("drqv2-hard", _HUMANOID, "pixels", 2, 30 * _M, 10, "DrQ-v2's hard tier")
_add("dmc-hard", _DOG + _HUMANOID, "state", 2, _M, 3, "The dog and the humanoid, as in SimBa")
_add_in_order(
    "mt30", dict.fromkeys(map("-".join, suite.MT30), HIGHEST_RETURN), 2, 4 * _M, 3, "TD-MPC2's multi-task set"
)
_add_in_order(
    "urlb", _URLB_EXPERTS, 1, 100 * _K, 10, "URLB's fine-tuning tasks; Jaco's four, not in the suite, are missing"
)
_add_distracting_control()
_add_generalization()
