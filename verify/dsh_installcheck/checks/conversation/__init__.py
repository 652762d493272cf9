"""The first use, a scenario's turns, and the second start in which their sessions are opened again."""
