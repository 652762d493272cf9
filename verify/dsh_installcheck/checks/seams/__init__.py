"""What a scenario assumes about the host's packages."""
