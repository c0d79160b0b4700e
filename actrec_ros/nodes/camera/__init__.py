"""Camera input: transport selection, frame reception and health checks."""
