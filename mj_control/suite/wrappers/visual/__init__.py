"""The parts of the two benchmarks of visual generalisation, `distracting` and `generalization`."""
