"""Training the peptide check."""
