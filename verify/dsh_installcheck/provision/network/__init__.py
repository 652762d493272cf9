"""Reach the registry with the user's own settings."""
