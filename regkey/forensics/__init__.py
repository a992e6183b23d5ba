"""Searching memory dumps for secrets. Nothing on the signing path imports this package."""
