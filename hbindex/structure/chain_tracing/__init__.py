"""Group a model's atoms into residues, and link the residues into protein chains."""
