"""Competent policies, written by hand. Each takes the observations of a batch."""

from collections.abc import Mapping

import numpy as np

Observation = Mapping[str, np.ndarray]


def swing_up(observation: Observation) -> np.ndarray:
    """Pumps energy into the pole until it is near the top, and then balances it with linear feedback."""
    cart, cosine, sine = observation["position"].T
    speed, spin = observation["velocity"].T
    energy = spin**2 / 28.8 + cosine - 1  # 0 at rest on top, -2 hanging
    # The offset in the spin starts a pole that hangs still.
    pump = 0.7 * (energy - 0.17) * np.tanh(1.9 * (spin + 0.54) * cosine) - 0.61 * cart - 0.35 * speed
    balance = 3.85 * np.arctan2(sine, cosine) + 0.95 * spin + 0.2 * cart + 0.38 * speed
    return np.where(cosine > 0.8, balance, pump)[:, None].clip(-1, 1)


def reach(observation: Observation) -> np.ndarray:
    """Drives the joints to the angles that put the finger on the target, with the wrist bent the way it is."""
    link = 0.12  # m
    shoulder, wrist = observation["position"].T
    finger = link * (np.exp(1j * shoulder) + np.exp(1j * (shoulder + wrist)))
    target = finger + observation["to_target"] @ (1, 1j)
    bend = np.copysign(2 * np.arccos(abs(target) / (2 * link)), wrist) - wrist
    turn = np.angle(target / finger) - bend / 2
    return np.stack([turn - 0.05 * observation["velocity"][:, 0], bend], axis=1).clip(-1, 1)
