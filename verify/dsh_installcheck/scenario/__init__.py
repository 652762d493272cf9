"""What to check: the scenario types, and the file that holds them."""
