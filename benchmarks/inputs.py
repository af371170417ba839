"""Large benchmark inputs, generated from the reference data. Each function returns a path in the work directory."""

import io
import tarfile

import gemmi
import numpy as np

import hbindex
from benchmarks.common import list_corpus_files
from hbindex.structure.formats.writer import format_structure

DESIGN_LENGTH = 60  # residues
FIBRIL_CHAIN_COUNT = 93  # in the asymmetric unit


def create_if_missing(name, options, write_input):
    """Return the path of the input ``name``, after calling ``write_input(path)`` if it does not exist."""
    path = options.work_directory / "inputs" / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        write_input(path)
    return path


def create_assembly_file(options, copy_count):
    """Create an asymmetric unit of 16,740 atoms whose assembly 1 has ``copy_count`` copies, the size of a capsid.

    It is a fibril, so bonds join every chain.
    """

    def write_input(path):
        structure = gemmi.read_structure(str(options.shared_directory / "files/2BEG.pdb.gz"))
        del structure[1:]
        structure.remove_hydrogens()
        model = structure[0]
        ca_by_chain = [np.array([residue["CA"][0].pos.tolist() for residue in chain]) for chain in model]
        rise_per_chain = (ca_by_chain[3] - ca_by_chain[1]).mean(axis=0) / 2
        template_chain = model[2].clone()
        del model[:]
        for chain_index in range(FIBRIL_CHAIN_COUNT):
            model.add_chain(template_chain).name = f"A{chain_index}"
            for residue in model[chain_index]:
                residue.subchain = f"A{chain_index}"
                for atom in residue:
                    atom.pos += gemmi.Position(*(chain_index * rise_per_chain))
        generator = gemmi.Assembly.Gen()
        generator.subchains = [chain.name for chain in model]
        for copy_index in range(copy_count):
            operator = gemmi.Assembly.Operator()
            operator.name = str(copy_index + 1)
            translation = gemmi.Vec3(*(FIBRIL_CHAIN_COUNT * copy_index * rise_per_chain))
            operator.transform = gemmi.Transform(gemmi.Mat33(), translation)
            generator.operators.append(operator)
        structure.assemblies = gemmi.AssemblyList([gemmi.Assembly("1")])
        structure.assemblies[0].generators.append(generator)
        structure.make_mmcif_document().write_file(str(path))

    return create_if_missing(f"capsid-{copy_count}.cif", options, write_input)


def create_trajectory_file(options, frame_count):
    """Create a PDB file of ``frame_count`` models: the backbone of a 106-residue protein, with 0.1 Å of noise."""

    def write_input(path):
        (chain,) = hbindex.read(hbindex.example("2yoi")).chains
        frames = chain.backbone + np.random.default_rng(0).normal(0, 0.1, (frame_count, *chain.backbone.shape))
        path.write_text(format_structure(hbindex.Structure.from_backbone(frames, chain.sequence).chains, ".pdb"))

    return create_if_missing(f"frames-{frame_count}.pdb", options, write_input)


def create_design_archive(options, design_count):
    """Create a compressed tar of ``design_count`` all-Gly PDB files, each the first residues of a training chain."""

    def write_input(path):
        with tarfile.open(path, "w:gz", compresslevel=3) as archive:
            for index, source_path in enumerate(list_corpus_files(options, "train")[:design_count]):
                backbone = hbindex.read(source_path).chains[0].backbone[:DESIGN_LENGTH]
                design = hbindex.Structure.from_backbone(backbone, "G" * len(backbone))
                content = format_structure(design.chains, ".pdb").encode()
                member = tarfile.TarInfo(f"design_{index}.pdb")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))

    return create_if_missing(f"designs-{design_count}.tar.gz", options, write_input)


def create_chain_directory(options, chain_count):
    """Create a directory of ``chain_count`` training chains, sampled at even intervals."""

    def write_input(directory):
        source_paths = list_corpus_files(options, "train")
        directory.mkdir()
        for index in np.linspace(0, len(source_paths) - 1, chain_count).astype(int):
            (directory / source_paths[index].name).hardlink_to(source_paths[index])

    return create_if_missing(f"chains-{chain_count}", options, write_input)


def create_fasta_file(options, copy_count):
    """Create a FASTA file with ``copy_count`` copies of the test chains' sequences."""

    def write_input(path):
        sequences = [hbindex.read(source_path).chains[0].sequence for source_path in list_corpus_files(options, "test")]
        path.write_text("".join(f">s{index}\n{sequence}\n" for index, sequence in enumerate(sequences * copy_count)))

    return create_if_missing(f"test-{copy_count}.fasta", options, write_input)
