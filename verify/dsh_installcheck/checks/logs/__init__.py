"""What the plugin prints and logs."""
