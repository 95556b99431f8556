"""Saving and loading models, in a versioned format that holds data and never code."""

from covey.store.archive import load, save

__all__ = ["load", "save"]
