"""Activity classifiers, and the model file that stores their parameters."""
