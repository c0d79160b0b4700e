"""Trains the built-in networks on rendered scenes, as segmented by the product's own stages."""
