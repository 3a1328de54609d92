"""Scoring: benchmarks say what counts, run folders are read as logs, and a scorer turns those into numbers."""

from mj_control.utils import migrating

__getattr__ = migrating.for_pickles(__name__, Scores="evaluation.scoring.scores:Scores")
