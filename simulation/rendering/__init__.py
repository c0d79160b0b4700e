"""Rendering: body models, rooms, the camera and sensor noise."""
