-- The sequences of the indexed chains that are not held out. chains.sql describes $holdout_modulus.
SELECT sequence_hash, sequence FROM chains WHERE NOT coalesce(sequence_hash % $holdout_modulus::UBIGINT = 0, false);
