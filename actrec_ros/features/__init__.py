"""Feature extraction from the image crops of tracked people."""
