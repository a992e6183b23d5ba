"""Reads a dump of any format as chunks and gaps. It knows nothing of keys."""
