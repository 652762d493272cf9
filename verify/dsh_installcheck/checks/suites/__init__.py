"""The plugin's own test commands."""
