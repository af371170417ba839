"""Structure validation: p-values of bonds and peptide units, the findings that group them, and chain verdicts."""
