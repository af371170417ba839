"""Parse each file format into atoms and a header, and write chains as text."""
