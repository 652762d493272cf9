"""`dsh plugin add`."""
