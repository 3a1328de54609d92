"""The environment loop, apart from any simulator."""
