"""Finds people by their appearance, in keyframes."""
