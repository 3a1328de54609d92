"""Sweeps: a file becomes a grid of runs, each of which is a process here or on Slurm, and a folder."""
