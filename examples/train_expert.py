"""A PyTorch agent for sweeps, which trained the experts: D4PG (Barth-Maron et al., 2018), sized for one core.

From this folder:

    mj-control sweep Experiments/experts.json       # trains, and goes on from where it was stopped
    python train_expert.py Results/experts weights  # chooses each task's expert and medium policy

A run takes turns at playing an episode in each row of a batch and at learning from what it has played. It leaves an
actor in its folder after each turn, and stops once it has nearly matched the best published return. With
"engine": "warp" among the sweep file's meta-parameters, it simulates and learns on JAX's device.
"""

import copy
import csv
import importlib.resources
import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

from mj_control import evaluation, gym
from mj_control.evaluation.policies import experts

ATOMS = 51
EVALUATION_EPISODES = 32
CHOOSING_EPISODES, CHOOSING_SEED = 64, 1_000_000
LATE_ACTORS = 4  # among which the expert is chosen
SETTLING = 0.2  # after the turn `settle_after`, the learning rate and the variance of the noise fall to this share

# What differs from the sweep file's meta-parameters. Short episodes in many rows show a task's many starts.
GAIT = {"width": 256, "discount": 0.97, "capacity": 200_000, "batch_size": 128, "updates": 600, "noise": 0.4}
HUMANOID = GAIT | {"rows": 32, "episode_steps": 250, "capacity": 300_000}
SETTINGS = {
    "ball_in_cup-catch": {"rows": 32, "episode_steps": 500},
    "cartpole-swingup_sparse": {"rows": 32, "noise": 1.0},
    "cheetah-run": GAIT,
    "finger-spin": GAIT | {"discount": 0.95, "settle_after": 160},
    "finger-turn_hard": {"rows": 64, "episode_steps": 300, "width": 256},
    "fish-swim": {"rows": 64, "episode_steps": 300, "width": 256},
    "fish-upright": {"rows": 64, "episode_steps": 200},
    "hopper-stand": {"rows": 32, "episode_steps": 500, "width": 256},
    "humanoid-run": HUMANOID | {"begin_as": "humanoid-walk", "settle_after": 70},
    "humanoid-stand": HUMANOID | {"noise": 0.6, "capacity": 500_000, "reward_root": 10, "settle_after": 215},
    "humanoid-walk": HUMANOID | {"begin_as": "humanoid-stand", "noise": 0.5, "reward_root": 2, "settle_after": 150},
    "pendulum-swingup": {"rows": 64, "episode_steps": 500, "noise": 1.0},
    "point_mass-easy": {"rows": 32},
    "quadruped-run": GAIT | {"episode_steps": 500},
    "reacher-easy": {"rows": 96, "episode_steps": 160},
    "reacher-hard": {"rows": 96, "episode_steps": 160},
    "walker-run": GAIT | {"settle_after": 210},
    "walker-stand": {"rows": 32, "episode_steps": 500, "noise": 0.35},
    "walker-walk": {"rows": 32, "episode_steps": 500, "noise": 0.35},
}
ALSO_PLAYS = {
    "cartpole-balance": ["cartpole-balance_sparse"],
    "finger-turn_hard": ["finger-turn_easy"],
    "quadruped-run": ["quadruped-walk"],
}


class Agent(nn.Module):
    def __init__(self, inputs: int, actions: int, width: int, learning_rate: float, discount: float) -> None:
        super().__init__()
        self.atoms = torch.linspace(0, 1 / (1 - discount), ATOMS)  # the returns that the critic gives probabilities for
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))
        self.actor = network(inputs, 128, actions)
        self.critic = network(inputs + actions, width, ATOMS)
        self.target = copy.deepcopy(self.critic).requires_grad_(False)
        self.actor_optimizer = torch.optim.Adam(self.actor.parameters(), learning_rate, fused=True)
        self.critic_optimizer = torch.optim.AdamW(self.critic.parameters(), learning_rate, fused=True)

    def normalized(self, observation: torch.Tensor) -> torch.Tensor:
        return (observation - self.mean) / self.scale

    def take_over(self, task: str) -> None:
        """Begins with the actor of an expert for the same body."""
        arrays = dict(np.load(Path(experts.__file__).with_name("weights") / f"{task}.expert.npz"))
        self.mean, self.scale = torch.tensor(arrays["mean"]), torch.tensor(arrays["scale"])
        self.actor.load_state_dict({name: torch.tensor(arrays[name]) for name in self.actor.state_dict()})

    def fit_normalization(self, observations: torch.Tensor) -> None:
        self.mean, self.scale = observations.mean(0), observations.std(0) + 0.02

    @torch.no_grad()
    def act(self, observation: torch.Tensor) -> torch.Tensor:
        return self.actor(self.normalized(observation)).tanh()

    def learn_values(self, observation, action, reward, later_observation, discount: float) -> None:
        with torch.no_grad():
            later = self.normalized(later_observation)
            later_action = self.actor(later).tanh()
            later_action = (later_action + 0.1 * torch.randn_like(later_action)).clamp(-1, 1)
            probabilities = self.target(torch.cat([later, later_action], 1)).softmax(1)
            wanted = onto_atoms((reward[:, None] + discount * self.atoms) / self.atoms[1], probabilities)
        logits = self.critic(torch.cat([self.normalized(observation), action], 1))
        descend(self.critic_optimizer, nn.functional.cross_entropy(logits, wanted))
        with torch.no_grad():
            for target, weights in zip(self.target.parameters(), self.critic.parameters(), strict=True):
                target.lerp_(weights, 0.03)

    def learn_actions(self, observation: torch.Tensor) -> None:
        observation = self.normalized(observation)
        unbounded = self.actor(observation)
        value = self.target(torch.cat([observation, unbounded.tanh()], 1)).softmax(1) @ self.atoms
        saturation = (unbounded.abs() - 2).relu().square().mean()  # or the tanh would let no gradient through
        descend(self.actor_optimizer, 0.1 * saturation - value.mean())

    def arrays(self) -> dict[str, np.ndarray]:
        named = {"mean": self.mean, "scale": self.scale, **self.actor.state_dict()}
        return {name: tensor.cpu().numpy() for name, tensor in named.items()}


def network(inputs: int, width: int, outputs: int) -> nn.Module:
    last = nn.Linear(width, outputs)
    last.weight.data *= 0.1
    return nn.Sequential(
        nn.Linear(inputs, width), nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), last
    )


def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def onto_atoms(positions: torch.Tensor, probabilities: torch.Tensor) -> torch.Tensor:
    """Shares each return's probability between the two atoms beside it."""
    position = positions.clamp(0, ATOMS - 1.001)
    below, share = position.long(), position.frac()
    shared = torch.zeros_like(probabilities).scatter_add_(1, below, probabilities * (1 - share))
    return shared.scatter_add_(1, below + 1, probabilities * share)


class Replay:
    """The latest transitions, each with the rewards of the next few actions and the observation after them."""

    def __init__(self, inputs: int, actions: int, settings: dict) -> None:
        capacity, self.lookahead, self.discount = settings["capacity"], settings["lookahead"], settings["discount"]
        self.columns = [torch.empty(capacity, *shape) for shape in ((inputs,), (actions,), (), (inputs,))]
        self.capacity, self.root, self.added = capacity, settings.get("reward_root", 1), 0

    def add(self, observations: torch.Tensor, actions: torch.Tensor, rewards: torch.Tensor) -> None:
        """Takes whole episodes, as tensors over time and rows."""
        rewards = (rewards + rewards ** (1 / self.root)) / 2  # a root shows the way where rewards are all but 0
        count = len(rewards) - self.lookahead + 1
        summed = sum(self.discount**ahead * rewards[ahead : ahead + count] for ahead in range(self.lookahead))
        parts = observations[:count], actions[:count], summed, observations[self.lookahead :]
        places = (self.added + torch.arange(summed.numel())) % self.capacity
        for column, part in zip(self.columns, parts, strict=True):
            column[places] = part.flatten(0, 1)
        self.added += summed.numel()

    def sample(self, count: int) -> list[torch.Tensor]:
        places = torch.randint(min(self.added, self.capacity), (count,))
        return [column.index_select(0, places) for column in self.columns]


def explore(envs, agent: Agent, repeat: int, noise: float, generator: np.random.Generator) -> list[torch.Tensor]:
    """Plays an episode in each row, with noise whose size and persistence differ from row to row."""
    shape = envs.action_space.shape
    size = noise * generator.uniform(0.1, 1, (envs.num_envs, 1))
    persistence = generator.choice([0, 0.5, 0.9], (envs.num_envs, 1))
    (observation, _), drift, is_over = envs.reset(), generator.normal(size=shape), False
    observations, actions, rewards = [observation], [], []
    while not is_over:
        drift = persistence * drift + np.sqrt(1 - persistence**2) * generator.normal(size=shape)
        actions.append((agent.act(observation) + torch.tensor(size * drift, dtype=torch.float32)).clamp(-1, 1))
        rewards.append(0)
        for _ in range(repeat):
            observation, reward, terminated, truncated, _ = envs.step(actions[-1])
            rewards[-1] += reward / repeat
        observations.append(observation)
        is_over = (terminated | truncated).any()
    return [torch.stack(each) for each in (observations, actions, rewards)]


def evaluate(envs, act) -> np.ndarray:
    (observation, _), returns, is_over = envs.reset(), 0, False
    while not is_over:
        observation, reward, terminated, truncated, _ = envs.step(act(observation))
        returns, is_over = returns + reward, (terminated | truncated).any()
    return np.array(returns.tolist())


def train(run: evaluation.Run) -> None:
    settings = run.params | SETTINGS.get(run.task, {})
    torch.manual_seed(run.seed)
    torch.set_num_threads(1)  # the networks are too small to gain from more
    form = {"flat_observation": True, "scale_actions": True, "tensors": "torch", "engine": settings.get("engine")}
    envs = run.make_gym_vec(settings["rows"], step_limit=settings["episode_steps"], **form)
    test_envs = run.make_gym_vec(EVALUATION_EPISODES, evaluation=True, **form)
    if (device := test_envs.reset()[0].device).type != "cpu":
        torch.set_default_device(device)
    inputs, actions = envs.single_observation_space.shape[0], envs.single_action_space.shape[0]
    repeat = 4 if envs.metadata["render_fps"] > 50 else 2  # steps for which an action is held, in training alone

    agent = Agent(inputs, actions, settings["width"], settings["learning_rate"], settings["discount"])
    if teacher := settings.get("begin_as"):
        agent.take_over(teacher)
    start = agent, np.random.default_rng(run.seed), [0, 0], 0, 0.0
    agent, generator, returns, turn, seconds = run.load_checkpoint(default=start)

    # The replay is too large for a checkpoint, and quick to fill again.
    replay = Replay(inputs, actions, settings)
    for _ in range(min(4 + turn // 4, 20)):
        replay.add(*explore(envs, agent, repeat, settings["noise"] if turn or teacher else 2.0, generator))
    if not (turn or teacher):
        agent.fit_normalization(replay.sample(100_000)[0])

    while run.env_steps < run.number_of_steps and np.mean(returns[-2:]) < 0.96 * best_published(run.task):
        began, turn = time.process_time(), turn + 1
        calm = SETTLING if turn > settings.get("settle_after", np.inf) else 1
        for optimizer in (agent.actor_optimizer, agent.critic_optimizer):
            optimizer.param_groups[0]["lr"] = calm * settings["learning_rate"]
        replay.add(*explore(envs, agent, repeat, calm**0.5 * settings["noise"], generator))
        for update in range(settings["updates"]):
            observation, *rest = replay.sample(settings["batch_size"])
            agent.learn_values(observation, *rest, replay.discount**replay.lookahead)
            if update % 2 and (turn > 5 or not teacher):  # an untrained critic would spoil a trained actor
                agent.learn_actions(observation)
        np.savez(run.folder / f"actor-{turn:04}.npz", **agent.arrays())
        if turn % 5 == 0:
            returns.append(evaluate(test_envs, agent.act).mean())
            print(f"turn {turn}: {run.env_steps:,} steps, {seconds:.0f} s, return {returns[-1]:.0f}")
        seconds += time.process_time() - began
        run.save_checkpoint((agent, generator, returns, turn, seconds))


def best_published(task: str) -> float:
    """Returns the best mean from state at a million steps. Where there is none, an expert is to earn 800."""
    table = importlib.resources.files("mj_control.evaluation.reports").joinpath("published.csv").read_text("utf-8")
    rows = [row for row in csv.DictReader(table.splitlines()) if row["task"] == task and row["observation"] == "state"]
    return max((float(row["mean_return"]) for row in rows if row["env_steps"] == "1000000"), default=800 / 0.9)


def mean_return(task: str, arrays: dict[str, np.ndarray]) -> float:
    """Plays episodes that neither training nor the manual's table has met."""
    envs = gym.make_vec(task, CHOOSING_EPISODES, CHOOSING_SEED, flat_observation=True, scale_actions=True)
    returns = evaluate(envs, experts.Network(arrays))
    while returns.std() / np.sqrt(len(returns)) > 25:  # as where an episode earns all or nothing
        returns = np.append(returns, evaluate(envs, experts.Network(arrays)))
    return returns.mean()


def choose(run_folder: Path, task: str, out: Path) -> None:
    """Writes a run's best late actor as the expert, and as the medium one that earns about half as much."""
    actors = [dict(np.load(path)) for path in sorted(run_folder.glob("actor-*.npz"))]
    best, expert = max(((mean_return(task, each), each) for each in actors[-LATE_ACTORS:]), key=lambda pair: pair[0])

    # Bisects the course of training, which runs in a straight line from each actor to the next.
    def at(turn: float) -> dict[str, np.ndarray]:
        before, after, share = actors[int(turn)], actors[int(turn) + 1], np.float32(turn % 1)
        return {name: before[name] + share * (after[name] - before[name]) for name in before}

    actors.insert(0, actors[0] | {name: 0 * actors[0][name] for name in ("5.weight", "5.bias")})  # which does nothing
    early, late, tried = 0.0, len(actors) - 1.0, {}
    while len(tried) < 12 and not any(abs(each / best - 0.5) < 0.04 for each in tried.values()):
        turn = (early + late) / 2
        tried[turn] = mean_return(task, at(turn))
        early, late = (turn, late) if tried[turn] < best / 2 else (early, turn)
    turn = min(tried, key=lambda turn: abs(tried[turn] - best / 2))
    print(f"{task}: {best:.0f}, where an expert needs {0.9 * best_published(task):.0f}; medium {tried[turn]:.0f}")
    for level, arrays in (("expert", expert), ("medium", at(turn))):
        np.savez_compressed(out / f"{task}.{level}.npz", version=experts.WEIGHTS_VERSION, **arrays)


if __name__ == "__main__":
    results, weights = map(Path, sys.argv[1:])
    weights.mkdir(parents=True, exist_ok=True)
    for header in sorted(results.glob("**/run.json")):
        trained_on = json.loads(header.read_text(encoding="utf-8"))["settings"]["task"]
        for task in (trained_on, *ALSO_PLAYS.get(trained_on, ())):
            choose(header.parent, task, weights)
