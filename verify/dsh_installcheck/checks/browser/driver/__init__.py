"""The program that runs a host and uses its page. It runs in the sandbox, so it imports little of this tool."""
