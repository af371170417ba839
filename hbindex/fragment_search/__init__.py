"""The search of a snapshot for a *fragment*: some runs of residues, with the hydrogen bonds among them."""
