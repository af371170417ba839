"""The first half of a build: reading the input files and any old snapshot, and selecting the chains to store."""
