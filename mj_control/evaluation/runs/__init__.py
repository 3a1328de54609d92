"""The run folder, which evaluations and training write, and which scores and reports read."""
