"""A second start in the same home, and the plugin's rows switched off and on."""
