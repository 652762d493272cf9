"""The plugin's browser half, run and used in a real browser."""
