"""A dialogue with the host on a terminal."""
