"""Training the secondary structure networks."""
