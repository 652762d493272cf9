"""Get the toolchain, the host and the plugin, through their ordinary clients."""
