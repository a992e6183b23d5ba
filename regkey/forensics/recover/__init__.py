"""Recovers keys that nobody knows: by their public key, their schedule or their nonces."""
