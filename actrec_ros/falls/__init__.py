"""The fall decision, from network output to recovery, whatever activity model is loaded."""
