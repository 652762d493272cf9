"""The composition that dsh dumps."""
