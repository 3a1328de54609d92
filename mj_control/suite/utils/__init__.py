"""Helpers for writing tasks."""

from mj_control.suite.utils import randomizers

__all__ = ["randomizers"]
