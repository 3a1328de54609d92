"""Helpers that know nothing of MuJoCo."""
