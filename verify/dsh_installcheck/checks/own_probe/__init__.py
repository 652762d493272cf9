"""The maintainer's own probe."""
