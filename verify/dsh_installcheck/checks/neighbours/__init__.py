"""With --with: whether a failure needs the other plugins."""
