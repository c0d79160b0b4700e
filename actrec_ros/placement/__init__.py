"""The placement check: whether a camera is mounted so that it can see a fall."""
