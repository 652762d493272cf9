"""Node, pnpm, the other package managers and the sandbox."""
