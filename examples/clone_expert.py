"""Behaviour cloning: collects an expert's episodes, fits a network to its actions, and evaluates that network.

python clone_expert.py [TASK]
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

from mj_control import evaluation, suite

EPISODES, UPDATES, NOISE = 50, 4000, 0.2  # noise shows the clone how the expert gets back on course


def network(inputs: int, actions: int) -> nn.Module:
    layers = nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, actions), nn.Tanh()
    return nn.Sequential(nn.BatchNorm1d(inputs), *layers)


def fit(folder: Path, updates: int) -> nn.Module:
    episodes = [np.load(path) for path in sorted(folder.glob("*.npz"))]
    # Row 0 is the first time step, so the action in row t + 1 answers the observation in row t.
    observations = torch.from_numpy(np.concatenate([each["observation"][:-1] for each in episodes]))
    actions = torch.from_numpy(np.concatenate([each["action"][1:] for each in episodes]))
    clone = network(observations.shape[1], actions.shape[1])
    optimizer = torch.optim.Adam(clone.parameters(), 2e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, updates)
    for _ in range(updates):
        chosen = torch.randint(len(actions), (256,))
        optimizer.zero_grad()
        nn.functional.mse_loss(clone(observations[chosen]), actions[chosen]).backward()
        optimizer.step()
        schedule.step()
    return clone


def load_clone(envs, checkpoint: str):
    clone = network(envs.observation_spec()["observations"].shape[0], envs.action_spec().shape[0]).eval()
    clone.load_state_dict(torch.load(checkpoint))
    return lambda time_step: clone(torch.from_numpy(time_step.observation["observations"])).detach().numpy()


load_clone.batched = True


def main(task: str = "walker-walk", episodes: int = EPISODES, updates: int = UPDATES) -> dict:
    torch.manual_seed(0)
    config = suite.EnvConfig(task, flat_observation=True, float32=True, scale_actions=True)
    data = evaluation.collect("expert", config, f"Results/{task}-expert", episodes, seed=1000, noise=NOISE)
    checkpoint = f"Results/{task}-clone.pt"
    torch.save(fit(data.folder, updates).state_dict(), checkpoint)
    result = evaluation.evaluate(load_clone, config=config, policy_args={"checkpoint": checkpoint}, against="expert")
    figures = result.summary()[task]
    print(f"On unseen starts, the clone earns {figures['mean']:.0f} and the expert {figures['against_mean']:.0f}.")
    return figures


if __name__ == "__main__":
    main(*sys.argv[1:2])
