"""Adding and removing the plugin while the host runs, as its Plugins page does."""
