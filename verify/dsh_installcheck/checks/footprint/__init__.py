"""What the plugin touches, and what it costs."""
