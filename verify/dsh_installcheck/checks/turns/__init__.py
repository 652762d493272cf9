"""A scenario's keyless turns, and their session."""
