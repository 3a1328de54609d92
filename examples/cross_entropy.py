"""A small agent for sweeps: the cross-entropy method, with one linear policy in each row of a batch.

From this folder:  mj-control sweep Experiments/cartpole.json  and then  mj-control report Results/cartpole
"""

import numpy as np

from mj_control import evaluation

POPULATION = 64
TRAINING_EPISODE_STEPS = 250  # enough to tell which policies fall
EVALUATION_EPISODES = 10


def play(envs, weights: np.ndarray) -> np.ndarray:
    """Returns each row's return, given a matrix for each row."""
    time_step, returns = envs.reset(), np.zeros(envs.num_envs)
    while not time_step.last().all():
        features = np.column_stack(list(time_step.observation.values()))
        time_step = envs.step(np.tanh(np.einsum("ro,roa->ra", features, weights)))
        returns += time_step.reward
    return returns


def train(run: evaluation.Run) -> None:
    envs = run.make_batch(POPULATION, step_limit=TRAINING_EPISODE_STEPS)
    inputs = sum(int(np.prod(spec.shape)) for spec in envs.observation_spec().values())
    shape = (inputs, *envs.action_spec().shape)
    start = np.zeros(shape), np.full(shape, run.params["spread"]), np.random.default_rng(run.seed)
    mean, spread, generator = run.load_checkpoint(default=start)  # there is one if the run was preempted

    while run.env_steps < run.number_of_steps:
        population = generator.normal(mean, spread, (POPULATION, *shape))
        best = population[np.argsort(-play(envs, population))[: run.params["elite"]]]
        mean, spread = best.mean(axis=0), (spread + best.std(axis=0)) / 2
        run.save_checkpoint((mean, spread, generator))

    play(run.make_batch(EVALUATION_EPISODES, evaluation=True), np.stack([mean] * EVALUATION_EPISODES))
