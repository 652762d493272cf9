"""The other profiles that the manifest declares, and the one that stands in for first use."""
