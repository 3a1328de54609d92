"""The backend whose task runs once a step for all rows, over arrays that MuJoCo's threads fill."""
