"""Playing a policy: for an evaluation, in a pool of worker processes; or into a video or a window."""
