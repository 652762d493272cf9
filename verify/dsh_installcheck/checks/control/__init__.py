"""The same host and profile without the plugin."""
