"""One folder for each topic. docs/development.md says what is in one, and sequence.py when it is due."""
