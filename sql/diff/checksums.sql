-- Checksums of each chain's bonds and backbone torsions, rounded as in packed/bonds.sql and packed/residues.sql.
SELECT chain_id, bond_checksum, torsion_checksum
FROM (
    SELECT chain_id, bit_xor(hash(position, round(phi / 2)::INTEGER, round(psi / 2)::INTEGER)) AS torsion_checksum
    FROM stored_residues
    GROUP BY chain_id
) LEFT JOIN (
    SELECT chain_id, bit_xor(hash(
        donor_position, acceptor_position, length, twisted,
        round(rotation_x * 100)::INTEGER, round(rotation_y * 100)::INTEGER, round(rotation_z * 100)::INTEGER
    )) AS bond_checksum
    FROM stored_bonds
    GROUP BY chain_id
) USING (chain_id);
