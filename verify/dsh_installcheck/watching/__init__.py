"""Check a plugin again on every save."""
