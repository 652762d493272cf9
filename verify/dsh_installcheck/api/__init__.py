"""The host's API, and the references that a plugin's code makes to it."""
