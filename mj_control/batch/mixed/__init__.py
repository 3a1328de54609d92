"""Batches of several tasks. With few rows for a task they are single environments, and else a plain batch."""

from mj_control.batch.mixed.environment import MixedEnvironment
from mj_control.batch.mixed.of_batches import MixedBatches
from mj_control.batch.mixed.of_singles import MixedSingles

__all__ = ["MixedBatches", "MixedEnvironment", "MixedSingles"]
