"""The web interface, in Chromium."""
