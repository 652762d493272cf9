"""The plugin's own tools, commands, routes and other features, called with made-up input."""
