"""Bond topologies, and their encodings as pattern strings, length sequences and motif names."""
