"""Fits the heads of the person detector. Not installed with the package."""
