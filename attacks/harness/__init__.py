"""What the experiments and the tests share: a model, and ways past the public API."""
