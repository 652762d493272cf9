"""The browser half, as the host serves it."""
