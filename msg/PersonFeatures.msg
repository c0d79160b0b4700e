# One person's time steps completed by one frame: none, one or, after a gap, several.

Track track
Rows body     # One row a step, for posture and fall detection.
Rows[] steps  # One matrix a step, of the feature type that a custom model specifies.
