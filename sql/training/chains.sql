-- The held-out chains if $is_held_out, or else the training chains: these are `chosen`. The other chains of their complexes
-- are included as context. A chain is held out if $holdout_modulus divides its sequence hash; NULL holds out none.
SELECT chain_id,
    status = 'indexed' AND coalesce(sequence_hash % $holdout_modulus::UBIGINT = 0, false) = $is_held_out AS chosen
FROM stored_chains
QUALIFY bool_or(chosen) OVER (PARTITION BY coalesce(complex, chain_id::VARCHAR));
