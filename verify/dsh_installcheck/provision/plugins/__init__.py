"""Turn a folder, a file, an address or a name into one tarball."""
