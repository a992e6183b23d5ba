"""Experiments on what RegKey gives away. tests/attacks asserts their verdicts."""
