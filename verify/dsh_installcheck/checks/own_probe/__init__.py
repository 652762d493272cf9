"""Run the probe that the plugin's maintainer supplies in a scenario."""
