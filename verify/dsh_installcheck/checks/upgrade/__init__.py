"""Old version, new version, old version again."""
