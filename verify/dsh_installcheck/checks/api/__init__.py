"""Compare the plugin's references to the host's API with what the host has."""
