"""The alert node's inputs besides the states."""
