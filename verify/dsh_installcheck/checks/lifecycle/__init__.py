"""The main workspace, and its repetition for a plugin that the host refuses."""
