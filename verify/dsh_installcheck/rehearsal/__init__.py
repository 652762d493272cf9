"""A user's whole profile on another host, and what in it stands in the way."""
