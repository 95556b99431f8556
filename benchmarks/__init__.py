"""covey beside its peers."""
