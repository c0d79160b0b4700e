"""Training a model on labeled recordings, and evaluating it."""
