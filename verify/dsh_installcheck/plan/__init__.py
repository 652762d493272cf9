"""From a scenario to the list of cells."""
