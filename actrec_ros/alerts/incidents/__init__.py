"""Incidents and their life cycle."""
