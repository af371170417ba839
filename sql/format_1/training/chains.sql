-- The variant of training/chains.sql for format 1, which has single chains and so no context chains.
SELECT chain_id, true AS chosen
FROM chains
WHERE coalesce(sequence_hash % $holdout_modulus::UBIGINT = 0, false) = $is_held_out;
