"""Changes to a model: those that users ask for, those that episodes make, and the fingerprint of the result."""
