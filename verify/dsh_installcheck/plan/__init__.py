"""Turn a scenario into the list of cells."""
