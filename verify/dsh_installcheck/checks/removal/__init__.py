"""`dsh plugin remove`, and what is left."""
