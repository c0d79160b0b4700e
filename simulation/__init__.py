"""Renders labelled scenes and builds the built-in models from them. Not installed."""
