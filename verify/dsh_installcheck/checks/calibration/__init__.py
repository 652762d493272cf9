"""Two built-in plugins, one sound and one broken, which each instrument must tell apart."""
