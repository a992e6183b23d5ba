"""`Process`, a victim on this machine, and the reading of its memory through /proc."""
