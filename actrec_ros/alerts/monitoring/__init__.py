"""Health of the cameras (watchdog) and of the alert node itself (heartbeat)."""
