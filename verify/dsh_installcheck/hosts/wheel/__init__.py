"""DeepSeek's single-file build, from PyPI."""
