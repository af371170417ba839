"""The example entries, and functions that edit them into the files that users bring."""

import gzip
import sys
from pathlib import Path

import gemmi
import numpy as np
from scipy.spatial.transform import Rotation

import hbindex
from hbindex.api.validate import run_validation
from hbindex.geometry.bonds import find_bonds
from hbindex.pipeline.options import InputOptions
from hbindex.structure.structure import Selection
from hbindex.support.resources import get_data_path

EXAMPLES = get_data_path("examples")
THIOREDOXIN = EXAMPLES / "2yoi_A.cif.gz"  # backbone only, with a header
DEHYDROGENASE = EXAMPLES / "1emd_A.pdb.gz"  # all atoms, ligands and water, no header
CHEMOKINE = EXAMPLES / "2sdf.pdb.gz"  # a whole NMR entry
BROWSER_FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]  # WebGL without a graphics card
COMMAND = [sys.executable, "-m", "hbindex"]
PEPTIDE_BOND_LENGTH = 1.33  # Å


def compute_bonds(structure):
    """Return the internal `Bonds` object of `structure`."""
    return find_bonds([structure], None, Selection())


def compute_bond_geometry(path, **options):
    """Return the columns of a file's bonds that do not depend on its names and numbers."""
    columns = ["dssp", "length", "twisted", "energy", "observed_x", "observed_y", "observed_z"]
    return hbindex.bonds(path, **options).select(columns).to_pylist()


def read_example_text(path):
    """Return the decompressed text of the example file at `path`."""
    return gzip.decompress(path.read_bytes()).decode()


def get_atom_lines(last=120):
    """Return the dehydrogenase's ATOM records up to the residue number `last`, padded to 80 columns."""
    lines = read_example_text(DEHYDROGENASE).splitlines()
    return [line.ljust(80) for line in lines if line.startswith("ATOM") and get_residue_number(line) <= last]


def get_residue_number(line):
    return int(line[22:26])


def get_atom_name(line):
    return line[12:16].strip()


def replace_columns(line, column, value):
    """Overwrite `line` with `value` from `column`, which counts from 1 as the PDB format does."""
    return line[: column - 1] + value + line[column - 1 + len(value) :]


def get_coordinates(line):
    return np.array([float(line[start : start + 8]) for start in (30, 38, 46)])


def replace_coordinates(line, point):
    return line[:30] + "".join(f"{value:8.3f}" for value in point) + line[54:]


def translate_atom(line, x):
    """Return the atom record `line` translated by `x` Å along the x axis."""
    return replace_columns(line, 31, f"{float(line[30:38]) + x:8.3f}")


def write_lines(lines, name="edited.pdb"):
    """Write `lines` to the file `name`, creating its directory, and return its path."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def convert_to_mmcif(path):
    structure = gemmi.read_structure(str(path))
    structure.setup_entities()
    return structure.make_mmcif_document()


def split_into_chains(path, cuts, names="ABCDEFGH"):
    """Split a chain before the residue indices `cuts`, so that its sheets join chains.

    Return the coordinates, letters, chain ids and numbers, each with a row per residue.
    """
    (chain,) = hbindex.read(path, model=1).chains
    chain_indices = np.searchsorted(cuts, np.arange(len(chain.sequence)), "right")
    chain_ids = np.array(list(names))[chain_indices]
    return chain.backbone, np.array(list(chain.sequence)), chain_ids, chain.numbers


def build_structure(coordinates, letters, chain_ids, numbers, rows=slice(None), **options):
    """Build a `Structure` from these `rows` of the arrays that `split_into_chains` returns."""
    return hbindex.Structure.from_backbone(
        coordinates[rows], letters[rows], chains=chain_ids[rows], numbers=numbers[rows], **options
    )


def build_hairpin_ring():
    """Return the arrays of a real hairpin whose last carbonyl is moved to form a peptide bond with its first N."""
    coordinates, letters, chain_ids, numbers = split_into_chains(THIOREDOXIN, [])
    rows = np.arange(74, 91)
    backbone = coordinates[rows].copy()
    gap = backbone[0, 0] - backbone[-1, 2]
    backbone[-1, 2:] += gap * (1 - PEPTIDE_BOND_LENGTH / np.linalg.norm(gap))
    return backbone, letters[rows], chain_ids[rows], numbers[rows]


def write_mutant_copies(directory, copies):
    """Write `copies` mutants of each backbone example to `directory`, as input for a longer build."""
    directory.mkdir()
    residue_names = ["ALA", "LEU", "GLU", "LYS", "SER", "VAL", "THR", "ASP", "ASN", "GLN"]
    for path in EXAMPLES.glob("*.cif.gz"):
        structure = gemmi.read_structure(str(path))
        del structure.info["_entry.id"]
        for copy_index in range(copies):
            for residue_index in range(3):  # each takes one decimal digit of the copy's index
                structure[0][0][residue_index].name = residue_names[copy_index // 10**residue_index % 10]
            structure.write_pdb(str(directory / f"{path.name[:4]}-{copy_index}.pdb"))
    return directory


def mutate_sequence(sequence, share, seed):
    """Replace about `share` of the residues at random. Gly and Pro stay, as they mostly do in a family."""
    generator = np.random.default_rng(seed)
    replacements = generator.choice(list("ADEIKLNQRSTV"), len(sequence))
    is_mutated = generator.random(len(sequence)) < share
    is_mutated &= ~np.isin(list(sequence), ["G", "P"])
    return "".join(np.where(is_mutated, replacements, list(sequence)))


def build_homologue(path, seed):
    """Return the backbone at `path` with 0.1 Å of noise, under a sequence of about 60% identity."""
    (chain,) = hbindex.read(path).chains
    noise = np.random.default_rng(seed).normal(0, 0.1 / np.sqrt(3), chain.backbone.shape)
    return hbindex.Structure.from_backbone(chain.backbone + noise, mutate_sequence(chain.sequence, 0.5, seed))


def rotate_peptide_units(coordinates, unit_indices, degrees):
    """Rotate the peptide units at `unit_indices` by `degrees`, right-handed about the line from CA(i) to CA(i+1)."""
    atoms = coordinates.reshape(-1, 3).copy()
    for index in unit_indices:
        origin = coordinates[index, 1]
        axis = coordinates[index + 1, 1] - origin
        rotation = Rotation.from_rotvec(degrees * axis / np.linalg.norm(axis), degrees=True)
        unit_atoms = slice(4 * index + 2, 4 * index + 5)  # C, O and the next N
        atoms[unit_atoms] = rotation.apply(atoms[unit_atoms] - origin) + origin
    return atoms.reshape(-1, 4, 3)


def collect_findings(inputs, model=None):
    """Run the checks of `validate`, and return their internal collector with its findings."""
    return run_validation(inputs, InputOptions(selection=Selection(model=model)), keep_findings=True)
