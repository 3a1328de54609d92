"""Opens what earlier releases stored. Nothing here is loaded until such data is met.

`snapshots` has their files and rows, `pickles` their environments and batches, and `sweeps` their waiting runs.
"""
