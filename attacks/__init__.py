"""Experiments on what RegKey gives away. `pytest attacks` asserts their verdicts."""
