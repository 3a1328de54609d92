"""A task's reward, observation and ending, compiled from the task's own lines.

On a small model, looking up names and calling helpers takes longer than the physics. So `tracing` runs the hooks once
on `symbols`, which only note in a `source` what is done with them. For one simulation, `single` writes that down as
straight lines of Python. For a batch, `rows` has `native` make a loop of it in machine code. Both do the same
arithmetic in the same order, and read the model and the data as they are at each step. `guards` test, at each step,
everything else that the hooks went by: attributes, methods and the modules' constants.
"""

from mj_control.mujoco.compiling.single import compile_hooks

__all__ = ["compile_hooks"]
