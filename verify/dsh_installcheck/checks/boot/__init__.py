"""Start-up with the plugin."""
