"""The share of the plugin's functions that ran. It informs, and never changes a verdict."""
