"""The queries that other packages run on a snapshot. Their statements are in ``sql/``."""

import pyarrow as pa

from hbindex.store.snapshot import Snapshot
from hbindex.structure.sequence_identity import TrainingChains
from hbindex.support.resources import read_sql_file

_MODE_TYPE = pa.struct(
    dict.fromkeys(("mode", "occurrences"), pa.int32())
    | dict.fromkeys(("share", "centre_x", "centre_y", "centre_z", "m"), pa.float64())
)


def fetch_length_sequences(snapshot: Snapshot, clustered_only: bool) -> pa.Table:
    """Fetch the length sequences that the align method searches, each with its bond count and mean rotation."""
    return snapshot.fetch_table(read_sql_file("lookup/length_sequences"), {"clustered_only": clustered_only})


def fetch_bin_counts(snapshot: Snapshot, bin_count: int) -> pa.Table:
    """Fetch the number of ``bonds`` in each bin (``box``) of the rotation grid, which has ``bin_count`` bins."""
    sql = "SELECT box, bonds FROM box_counts WHERE box >= 0 AND box < $bin_count"
    return snapshot.fetch_table(sql, {"bin_count": bin_count})


def fetch_pattern_settings(snapshot: Snapshot, pattern: str) -> pa.Table:
    """Fetch a row for each setting at which the string ``pattern`` occurs, with its count, clustering and ``modes``.

    A snapshot without bonds has only the settings at which the pattern is clustered.
    """
    parameters = {"pattern": pattern}
    sql = read_sql_file("lookup/pattern") if snapshot.has_bonds else "FROM pattern_clusters($pattern)"
    settings = snapshot.fetch_table(sql, parameters)
    modes_by_setting = {}
    if snapshot.has_modes:
        for row in snapshot.fetch_table(read_sql_file("lookup/pattern_modes"), parameters).to_pylist():
            modes_by_setting[row["remote"], row["twist"]] = row["modes"]
    modes = [modes_by_setting.get((row["remote"], row["twist"])) for row in settings.to_pylist()]
    return settings.append_column("modes", pa.array(modes, pa.list_(_MODE_TYPE)))


def fetch_pattern_rotations(snapshot: Snapshot, pattern: str, limit: int) -> pa.Table:
    """Fetch a deterministic sample of up to ``limit`` rotation vectors, in radians, of the bonds of ``pattern``."""
    return snapshot.fetch_table(read_sql_file("lookup/pattern_rotations"), {"pattern": pattern, "limit": limit})


def fetch_stored_chains(snapshot: Snapshot) -> pa.Table:
    """Fetch the chains that a fragment search scans."""
    return snapshot.fetch_table(read_sql_file("search/chains"))


def fetch_chain_block(
    snapshot: Snapshot, first_chain_id: int, last_chain_id: int, with_rotations: bool
) -> tuple[pa.Table, pa.Table]:
    """Fetch the residues and the bonds of the chains from ``first_chain_id`` to ``last_chain_id``, inclusive.

    Unless ``with_rotations``, a bond has only its chain and the positions of its donor and acceptor.
    """
    parameters = {"first": first_chain_id, "last": last_chain_id}
    bonds_sql = read_sql_file("search/bonds").rstrip(";\n")
    if not with_rotations:
        bonds_sql = f"SELECT chain_id, donor_position, acceptor_position FROM ({bonds_sql})"
    residues = snapshot.fetch_table(read_sql_file("search/residues"), parameters).combine_chunks()
    return residues, snapshot.fetch_table(bonds_sql, parameters)


def fetch_homologue_rows(snapshot: Snapshot) -> tuple[pa.Table, pa.Table]:
    """Fetch every stored residue and every indexed bond, for the search for homologous bonds."""
    residues = snapshot.fetch_table(read_sql_file("lookup/homologue_residues"))
    return residues, snapshot.fetch_table(read_sql_file("lookup/homologue_bonds"))


def fetch_provenance(snapshot: Snapshot) -> pa.Table:
    """Fetch the provenance as one row, with the implied values of the columns that its format lacks."""
    stored = snapshot.fetch_table("FROM snapshot")
    return pa.table(
        {name: stored[name] if name in stored.schema.names else [value] for name, value in snapshot.info.items()}
    )


def fetch_sequence_counts(snapshot: Snapshot, name: str) -> pa.Table:
    """Run ``sql/sequence/{name}.sql``, which counts residues for the prediction of secondary structure."""
    snapshot.require_bonds()
    snapshot.execute(read_sql_file("sequence/views"))
    return snapshot.fetch_table(read_sql_file(f"sequence/{name}"))


def fetch_rotamer_counts(snapshot: Snapshot, residue_names: list[str], wells: pa.Table) -> pa.Table:
    """Count the residues with ``residue_names`` by type, φ/ψ bin and rotamer.

    ``wells`` divides each χ angle into rotamer wells; ``sql/sequence/rotamers.sql`` describes its columns.
    """
    snapshot.require_bonds()
    return snapshot.fetch_table(read_sql_file("sequence/rotamers"), {"names": residue_names}, wells=wells)


def fetch_sequences_by_hash(snapshot: Snapshot, holdout_modulus: int | None = None) -> dict[int, str]:
    """Fetch the indexed chains' sequences by ``sequence_hash``, except where ``holdout_modulus`` divides the hash."""
    rows = snapshot.fetch_table(read_sql_file("training/sequences"), {"holdout_modulus": holdout_modulus or None})
    return dict(zip(rows["sequence_hash"].to_pylist(), rows["sequence"].to_pylist(), strict=True))


def fetch_training_chains(snapshot: Snapshot, holdout_modulus: int | None = None) -> TrainingChains:
    """Fetch the chains that a model is trained on: all, except where ``holdout_modulus`` divides the sequence hash."""
    sequences = fetch_sequences_by_hash(snapshot, holdout_modulus)
    return TrainingChains(sequences, sequences.values())


def fetch_training_rows(
    snapshot: Snapshot, holdout_modulus: int | None, is_held_out: bool
) -> tuple[pa.Table, pa.Table]:
    """Fetch the sorted residues and bonds of the held-out chains if ``is_held_out``, or else of the training chains.

    A chain is held out if ``holdout_modulus`` divides its sequence hash. The other chains of the same complexes are
    included as context, and have False in the column ``chosen``.
    """
    parameters = {"holdout_modulus": holdout_modulus or None, "is_held_out": is_held_out}
    chains = snapshot.fetch_table(snapshot.read_sql("training/chains"), parameters)
    residues = snapshot.fetch_table(read_sql_file("training/residues"), training_chains=chains)
    bonds = snapshot.fetch_table(snapshot.read_sql("training/bonds"), training_chains=chains)
    return residues, bonds
