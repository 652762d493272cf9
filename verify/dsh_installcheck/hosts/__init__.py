"""Where a dsh comes from. Each kind has a kind.py, which runs nothing, and an install.py."""
