"""A release from the npm registry."""
