"""What the tarball shows by itself."""
