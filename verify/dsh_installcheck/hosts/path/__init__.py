"""A dsh that is already on this machine."""
