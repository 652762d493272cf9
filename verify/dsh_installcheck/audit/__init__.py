"""Check a sealed bundle offline, and compare two of them."""
