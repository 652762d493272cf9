"""One folder for each topic. topics.py lists them, and docs/development.md says what is in one."""
