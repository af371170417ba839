"""Comparisons with the bonds that the paper's authors computed, and with the program mkdssp."""

import re
import runpy
import shutil
import string
import subprocess
from pathlib import Path

import gemmi
import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.spatial.transform import Rotation

import hbindex
from hbindex.structure.reader import read_structure
from tests.helpers.samples import compute_bonds, read_example_text

BACKBONE_ATOMS = "N", "CA", "C", "O"
CHAIN_IDS = string.ascii_letters + string.digits
# mkdssp parses a 5 MB dictionary at each start, and then validates every record against it in more than linear time.
# So it gets only backbone atoms, of several entries at once. Its time per residue is lowest near this size.
MAX_BATCH_RESIDUES = 1200
ENTRY_SPACING_ANGSTROMS = 500
PDB_HEADER = ["HEADER    BATCH", "CRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1           1"]


def test_bonds_of_3cq0_match_the_authors_output(reference_data_directory):
    corpus_paths = sorted((reference_data_directory / "corpus").glob("backbone-*.parquet"))
    (chain,) = pq.read_table(corpus_paths, filters=[("entry", "=", "3CQ0"), ("chain", "=", "A")]).to_pylist()
    format_mmcif = runpy.run_path(str(reference_data_directory / "corpus/unpack.py"))["as_cif"]
    Path("3cq0.cif").write_text("\n".join(format_mmcif(chain)))
    actual_bonds = {(int(row["donor"]), int(row["acceptor"])): row for row in hbindex.bonds("3cq0.cif").to_pylist()}

    first, last = chain["numbers"][0], chain["numbers"][-1]
    reference_rows = np.loadtxt(reference_data_directory / "reference/3cq0_A_bonds.tsv", skiprows=1)
    expected_rows = [row for row in reference_rows if first < row[0] <= last and first <= row[1] < last]
    errors = []
    for donor, acceptor, *matrix in expected_rows:
        if (donor, acceptor) in actual_bonds:
            actual = Rotation.from_rotvec([actual_bonds[donor, acceptor][f"observed_{axis}"] for axis in "xyz"])
            expected = Rotation.from_matrix(np.reshape(matrix, (3, 3)))
            errors.append((expected.inv() * actual).magnitude())
    print(f"{len(errors)} of {len(expected_rows)} bonds found; largest rotation error {max(errors):.4f} rad")
    assert len(errors) >= 0.98 * len(expected_rows) > 80
    assert max(errors) < 0.02


def copy_first_alternative_location(path):
    """Decompress ``path`` into the working directory without alternative locations B to Z, and return the copy."""
    other_location = r"(ATOM  |HETATM).{10}[B-Z]" if ".pdb" in path.name else r"(ATOM|HETATM) +(\S+ +){3}[B-Z] "
    copy = Path(path.stem)
    copy.write_text(re.sub(rf"(?m)^{other_location}.*\n|^ANISOU.*\n", "", read_example_text(path)))
    return copy


def read_backbone_with_gemmi(path):
    """Return a list per protein chain, of each residue's key, whether it is proline, and its N, CA, C and O."""
    structure = gemmi.read_structure(str(path))
    structure.setup_entities()
    chains = []
    for chain in structure[0]:
        residues = []
        for residue in chain.get_polymer().first_conformer():
            atoms = [residue.find_atom(name, "*") for name in BACKBONE_ATOMS]
            if all(atoms):
                key = path, chain.name, str(residue.seqid)
                residues.append((key, residue.name == "PRO", np.array([atom.pos.tolist() for atom in atoms])))
        if residues:
            chains.append(residues)
    return chains


def batch_entries(entries):
    """Yield lists of consecutive ``entries``, each within the limits on residues and chains if it has several."""
    batch = []
    for entry in entries:
        chains = [chain for member in [*batch, entry] for chain in member]
        if batch and (sum(map(len, chains)) > MAX_BATCH_RESIDUES or len(chains) > len(CHAIN_IDS)):
            yield batch
            batch = []
        batch.append(entry)
    yield batch


def run_mkdssp(entries):
    """Return mkdssp's class for each residue key of ``entries``, from one file in which they lie far apart."""
    lines = []
    keys = []  # by residue number in that file, from 1
    chain_ids = iter(CHAIN_IDS)
    for entry_index, chains in enumerate(entries):
        _, _, first_atoms = chains[0][0]
        shift = ENTRY_SPACING_ANGSTROMS * np.array(np.unravel_index(entry_index, (4, 4, 4))) - first_atoms[0].round()
        for residues, chain_id in zip(chains, chain_ids, strict=False):
            for key, is_proline, coordinates in residues:
                keys.append(key)
                residue_id = f"{'PRO' if is_proline else 'ALA'} {chain_id}{len(keys):4}"
                for name, (x, y, z) in zip(BACKBONE_ATOMS, coordinates + shift, strict=True):
                    position = f"{x:8.3f}{y:8.3f}{z:8.3f}"
                    lines.append(
                        f"ATOM  {len(lines) + 1:5}  {name:4}{residue_id}    {position}  1.00  0.00{name[0]:>12}"
                    )
            lines.append("TER")
    Path("batch.pdb").write_text("".join(f"{line:80}\n" for line in [*PDB_HEADER, *lines, "END"]))

    process = subprocess.run(["mkdssp", "--output-format", "dssp", "batch.pdb"], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    rows = [line for line in process.stdout.partition("  #  RESIDUE")[2].splitlines()[1:] if line[13] != "!"]
    assert len(rows) == len(keys)
    # hbindex assigns loop where mkdssp has its polyproline class P.
    return {keys[int(row[5:10]) - 1]: "-" if row[16] in " P" else row[16] for row in rows}


def assign_classes_with_hbindex(path):
    """Return the class by residue key, except for the residue after a break, whose H mkdssp places across it."""
    bonds = compute_bonds(read_structure(path))
    classes_by_key = {}
    for chain, classes in zip(bonds.chains, np.split(bonds.dssp, bonds.backbone.chain_bounds[1:-1]), strict=True):
        has_predecessor = np.diff(chain.positions, prepend=-2) == 1
        for label, letter in zip(chain.format_labels()[has_predecessor], classes[has_predecessor], strict=True):
            classes_by_key[path, chain.name, label.decode()] = chr(letter)
    return classes_by_key


@pytest.mark.slow
@pytest.mark.external
@pytest.mark.skipif(not shutil.which("mkdssp"), reason="needs mkdssp")
@pytest.mark.parametrize(
    ("has_several_chains", "min_file_count", "min_residue_count", "min_agreement"),
    [(False, 120, 26_342, 0.99), (True, 70, 28_804, 0.999)],
)
def test_dssp_classes_agree_with_mkdssp(
    has_several_chains, min_file_count, min_residue_count, min_agreement, reference_data_directory
):
    paths = []
    for path in sorted((reference_data_directory / "entries").iterdir()):
        try:
            chain_count = len(read_structure(path).chains)
        except hbindex.InputError:
            continue
        if (chain_count > 1) == has_several_chains:
            paths.append(copy_first_alternative_location(path))

    actual = {}
    for path in paths:
        actual |= assign_classes_with_hbindex(path)
    expected = {}
    for batch in batch_entries(filter(None, map(read_backbone_with_gemmi, paths))):
        expected |= run_mkdssp(batch)

    keys = actual.keys() & expected.keys()
    file_count = len({path for path, _, _ in keys})
    agreement = sum(actual[key] == expected[key] for key in keys) / len(keys)
    print(f"{agreement:.3%} of {len(keys)} classes agree in {file_count} files")
    assert file_count >= min_file_count
    assert len(keys) >= min_residue_count
    assert agreement >= min_agreement
