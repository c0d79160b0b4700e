"""The topics of a mobile robot: tf, goals, and the standard perception messages."""
