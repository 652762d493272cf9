"""The cache of programs, hosts and controls."""
