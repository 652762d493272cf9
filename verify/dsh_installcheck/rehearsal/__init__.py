"""Try a user's whole profile on another host, and find what prevents the upgrade."""
