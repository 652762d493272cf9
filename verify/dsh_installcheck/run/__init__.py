"""Drive a host through one cell, and record what happens. Nothing here decides a verdict."""
