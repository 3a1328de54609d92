"""Changes to a model."""
