"""The ways in which the rows of a batch can be simulated."""
