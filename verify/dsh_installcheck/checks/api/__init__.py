"""What the plugin's code uses of the host, against what the host has."""
