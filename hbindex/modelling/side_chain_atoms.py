"""Side-chain atoms from χ angles and standard bond lengths and angles."""

import numpy as np

from hbindex.structure.ideal_atoms import place_from_internal_coordinates
from hbindex.support.arrays import Floats

# A template is internal coordinates, with a semicolon between atoms. Each atom has its name, three reference atoms (the
# bonded one last), the bond length in Å, the bond angle in degrees, and the torsion: degrees, cK for χK, or cK+degrees.
_PHENYL_TEMPLATE = (
    "CG N CA CB 1.51 113.8 c1; CD1 CA CB CG 1.39 120.8 c2; CD2 CA CB CG 1.39 120.8 c2+180;"
    "CE1 CB CG CD1 1.39 121.0 180; CE2 CB CG CD2 1.39 121.0 180; CZ CG CD1 CE1 1.38 119.8 0"
)
_CG_CD_TEMPLATE = "CG N CA CB 1.52 114.0 c1; CD CA CB CG 1.52 112.0 c2"
_TEMPLATES = {
    "A": "",
    "C": "SG N CA CB 1.81 114.0 c1",
    "D": "CG N CA CB 1.52 113.0 c1; OD1 CA CB CG 1.25 119.2 c2; OD2 CA CB CG 1.25 118.2 c2+180",
    "E": f"{_CG_CD_TEMPLATE}; OE1 CB CG CD 1.25 119.0 c3; OE2 CB CG CD 1.25 118.1 c3+180",
    "F": _PHENYL_TEMPLATE,
    "H": "CG N CA CB 1.50 113.7 c1; ND1 CA CB CG 1.38 122.7 c2; CD2 CA CB CG 1.36 131.1 c2+180;"
    "CE1 CB CG ND1 1.32 109.1 180; NE2 CB CG CD2 1.37 107.1 180",
    "I": "CG1 N CA CB 1.53 110.4 c1; CG2 N CA CB 1.53 110.6 c1+236.5; CD1 CA CB CG1 1.52 113.9 c2",
    "K": f"{_CG_CD_TEMPLATE}; CE CB CG CD 1.52 111.6 c3; NZ CG CD CE 1.49 112.0 c4",
    "L": "CG N CA CB 1.53 116.2 c1; CD1 CA CB CG 1.52 110.6 c2; CD2 CA CB CG 1.52 110.6 c2+122.8",
    "M": "CG N CA CB 1.52 113.8 c1; SD CA CB CG 1.81 112.7 c2; CE CB CG SD 1.79 100.7 c3",
    "N": "CG N CA CB 1.52 112.7 c1; OD1 CA CB CG 1.23 120.8 c2; ND2 CA CB CG 1.33 116.5 c2+180",
    "P": "CG N CA CB 1.50 104.2 c1; CD CA CB CG 1.51 104.8 c2",
    "Q": f"{_CG_CD_TEMPLATE}; OE1 CB CG CD 1.23 120.8 c3; NE2 CB CG CD 1.33 116.5 c3+180",
    "R": f"{_CG_CD_TEMPLATE}; NE CB CG CD 1.46 111.6 c3; CZ CG CD NE 1.33 124.7 c4;"
    "NH1 CD NE CZ 1.33 120.6 0; NH2 CD NE CZ 1.33 119.6 180",
    "S": "OG N CA CB 1.42 110.9 c1",
    "T": "OG1 N CA CB 1.43 109.2 c1; CG2 N CA CB 1.53 111.2 c1+240",
    "V": "CG1 N CA CB 1.53 110.6 c1; CG2 N CA CB 1.53 110.3 c1+123",
    "W": "CG N CA CB 1.50 114.0 c1; CD1 CA CB CG 1.37 127.0 c2; CD2 CA CB CG 1.43 126.7 c2+180;"
    "NE1 CB CG CD1 1.38 110.2 180; CE2 CB CG CD2 1.41 107.2 180; CE3 CB CG CD2 1.40 133.9 0;"
    "CZ2 CG CD2 CE2 1.40 122.4 180; CZ3 CG CD2 CE3 1.39 118.7 180; CH2 CD2 CE2 CZ2 1.37 117.5 0",
    "Y": f"{_PHENYL_TEMPLATE}; OH CD1 CE1 CZ 1.38 119.9 180",
}
_DEFAULT_CB_TEMPLATE = "CB C N CA 1.53 110.5 -122.5"
_CB_TEMPLATES = {"P": "CB C N CA 1.53 103.2 -118.5"} | dict.fromkeys("ITV", "CB C N CA 1.54 111.3 -124")
BUILDABLE_LETTERS = "G" + "".join(_TEMPLATES)


def build_side_chain_atoms(letter: str, backbone: Floats, chi: Floats) -> dict[str, Floats]:
    """Build the heavy atoms of the side chains of L residues of the type ``letter``.

    Args:
        letter: One of ``BUILDABLE_LETTERS``.
        backbone: Coordinates in Å, shape (residues, 3 or more, 3), that start with N, CA and C.
        chi: The χ angles in degrees, shape (residues, χ angles).

    Returns:
        Coordinates of shape (residues, 3) by atom name, from CB outwards. Glycine has none.
    """
    if letter == "G":
        return {}
    backbone_atoms = {"N": backbone[:, 0], "CA": backbone[:, 1], "C": backbone[:, 2]}
    atoms = dict(backbone_atoms)
    template = f"{_CB_TEMPLATES.get(letter, _DEFAULT_CB_TEMPLATE)};{_TEMPLATES[letter]}"
    for atom_template in filter(None, template.split(";")):
        name, first, second, third, bond_length, bond_angle, torsion = atom_template.split()
        torsions = _resolve_torsion(torsion, chi)
        atoms[name] = place_from_internal_coordinates(
            atoms[first], atoms[second], atoms[third], float(bond_length), float(bond_angle), torsions
        )
    return {name: coordinates for name, coordinates in atoms.items() if name not in backbone_atoms}


def _resolve_torsion(expression: str, chi: Floats) -> Floats:
    """Evaluate a template's torsion ``expression``, such as ``180``, ``c1`` or ``c2+180``, for the rows of ``chi``."""
    if not expression.startswith("c"):
        return np.array([float(expression)])
    chi_index = int(expression[1]) - 1
    return chi[:, chi_index] + float(expression[2:] or 0)
