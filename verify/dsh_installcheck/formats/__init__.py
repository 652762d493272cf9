"""Readers for what npm, pnpm and dsh write. They run nothing."""
