"""Benchmarks that need other programs. `python -m regkey.bench` has those that do not."""
