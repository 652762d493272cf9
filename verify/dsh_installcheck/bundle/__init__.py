"""The record of a run, and the bundle that seals it. docs/evidence.md describes the format."""
