"""A first conversation, a session with each new preset, and that session read from disk."""
