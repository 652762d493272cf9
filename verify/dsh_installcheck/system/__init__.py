"""Processes, temporary folders and locks. What only Linux has is in `linux`."""
