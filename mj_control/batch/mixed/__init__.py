"""Batches of several tasks. With few rows for a task they are single environments, and else a plain batch."""
