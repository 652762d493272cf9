"""What a plugin's repository publishes: its claims, its workflows and its tracking issue."""
