"""The benchmark: run `python -m regkey.bench`. Its flags are public; these modules are not."""
