"""Secondary structure prediction from sequence, and the parsers of its FASTA and alignment inputs."""
