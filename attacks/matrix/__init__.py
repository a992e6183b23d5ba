"""What the experiments of the attack matrix run on, and how their results are reported."""
