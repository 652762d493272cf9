"""The services, tools, calls and routes that a scenario expects."""
