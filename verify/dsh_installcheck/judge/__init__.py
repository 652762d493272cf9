"""Pure functions from a record to a verdict. `run` and `audit` share them."""
