"""Building side-chain atoms from χ angles."""

import numpy as np

from hbindex.geometry import torsions
from hbindex.modelling.side_chain_atoms import BUILDABLE_LETTERS, build_side_chain_atoms
from hbindex.structure.reader import read_structure
from hbindex.structure.structure import Selection
from tests.helpers.samples import DEHYDROGENASE


def test_atoms_built_from_observed_chi_angles_match_the_observed_atoms():
    chain = read_structure(DEHYDROGENASE, Selection(side_chains=True)).chains[0]
    chi = torsions.compute_side_chain_torsions(chain)
    letters = np.array(list(chain.sequence))
    atom_keys = zip(chain.atoms.residue_index, chain.atoms.name, strict=True)
    observed_coordinates = dict(zip(atom_keys, chain.atoms.xyz, strict=True))
    for letter in set(BUILDABLE_LETTERS) & set(chain.sequence):
        residue_indices = np.flatnonzero(letters == letter)
        built_atoms = build_side_chain_atoms(letter, chain.backbone[residue_indices], chi[residue_indices])
        assert len(built_atoms) + 4 == np.count_nonzero(chain.atoms.residue_index == residue_indices[0])
        for atom_name, actual in built_atoms.items():
            expected = [observed_coordinates[index, atom_name.encode()] for index in residue_indices]
            assert np.median(np.linalg.norm(actual - expected, axis=1)) < 0.8, (letter, atom_name)
