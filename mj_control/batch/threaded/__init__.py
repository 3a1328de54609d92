"""The backend that runs a task's hooks once for all rows, over arrays that MuJoCo's threads fill.

`backend` has the step. The rows' states are in `simulations`, which `physics` shows as the domain's Physics. What they
store on the task is in `row_tasks`. Code for one simulation, such as `initialize_episode`, runs through `rows`.
"""
