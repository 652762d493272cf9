"""Show results to people and to other programs. No format treats a plugin's text as markup or as a command."""
