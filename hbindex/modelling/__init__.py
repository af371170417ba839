"""The rotamer library, and building side chains from it."""
