"""How the host stops."""
